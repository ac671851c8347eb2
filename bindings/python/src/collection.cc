#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "bindings.h"
#include "call.h"
#include "documents.h"
#include "queries.h"
#include "records.h"
#include "values.h"

// The private half of nearmost.Collection, whose public half is in _collection.py.
namespace nearmost::python {
namespace {

using namespace nb::literals;

std::filesystem::path to_folder(nb::handle value) {
  const auto path = to_path(value);
  if (!path) reject("the folder must be a str or a path, not a {}", nb::inst_name(value).c_str());
  return *path;
}

// From (name, type, array, dimension, nullable, index options).
Field to_field(const nb::tuple& given) {
  const std::string name(to_text(given[0], "a field's name"));
  return operation("field '" + name + "'", [&] {
    return Field{name,
                 type_named(to_text(given[1], "type")),
                 to_flag(given[2], "array"),
                 to_size(given[3], "dimension"),
                 to_flag(given[4], "nullable"),
                 to_options(given[5])};
  });
}

// From (read_only, wal_sync_every, background, threads, max_buffer_size).
CollectionOptions to_handle_options(const nb::tuple& given) {
  CollectionOptions options{.read_only = to_flag(given[0], "read_only"),
                            .background = to_flag(given[2], "background"),
                            .max_buffer_size = to_size(given[4], "max_buffer_size")};
  if (!given[1].is_none()) options.wal_sync_every = to_size(given[1], "wal_sync_every");
  if (!given[3].is_none()) options.threads = to_size(given[3], "threads");
  return options;
}

// `settings` is (key, name, max_docs_per_segment).
Collection create(nb::handle folder, const nb::list& fields, const nb::tuple& settings,
                  const nb::tuple& handle) {
  Schema schema{.fields = {}, .key = type_named(to_text(settings[0], "key"))};
  for (const nb::handle field : fields) {
    schema.fields.push_back(to_field(nb::borrow<nb::tuple>(field)));
  }
  if (!settings[1].is_none()) {
    schema.name = to_text(settings[1], "name");
    if (schema.name.empty()) reject("a collection's name cannot be empty");
  }
  if (!settings[2].is_none()) {
    schema.max_docs_per_segment = to_size(settings[2], "max_docs_per_segment");
  }
  const std::filesystem::path path = to_folder(folder);
  const CollectionOptions options = to_handle_options(handle);
  const nb::gil_scoped_release release;
  return Collection::create(path, std::move(schema), options);
}

Collection open_collection(nb::handle folder, const nb::tuple& handle, nb::handle progress) {
  const std::filesystem::path path = to_folder(folder);
  const CollectionOptions options = to_handle_options(handle);
  return Call(nb::none(), progress).run([&](const Context& context) {
    return Collection::open(path, options, context);
  });
}

nb::tuple schema_of(const Collection& self) {
  const Schema schema = self.schema();
  nb::list fields;
  for (const Field& field : schema.fields) {
    fields.append(nb::make_tuple(field.name, to_string(field.type), field.array, field.dimension,
                                 field.nullable, from_options(field.index.values)));
  }
  return nb::make_tuple(fields, to_string(schema.key), schema.name, schema.max_docs_per_segment);
}

nb::dict stats_of(const Collection& self) {
  const CollectionStats stats = self.stats();
  nb::dict all;
  all["document_count"] = stats.document_count;
  all["immutable_segments"] = stats.immutable_segments;
  all["mutable_documents"] = stats.mutable_documents;
  all["deleted_documents"] = stats.deleted_documents;
  all["storage_memory_bytes"] = stats.storage_memory_bytes;
  all["index_completeness"] = stats.index_completeness;
  all["rebuilt_indexes"] = stats.rebuilt_indexes;
  const std::string& error = stats.background_error;
  all["background_error"] =
      error.empty() ? nb::none()
                    : nb::bytes(error.data(), error.size()).attr("decode")("utf-8", "replace");
  return all;
}

// `columns_for` takes the names of the dense fields, and gives the row count and the columns.
template <WriteResult (Collection::*kMethod)(const Batch&)>
nb::tuple write(Collection& self, const nb::callable& columns_for) {
  const Schema schema = self.schema();
  nb::list dense;
  for (const Field& field : schema.fields) {
    if (field.is_dense()) dense.append(field.name);
  }
  const nb::object given = columns_for(dense);
  Batch batch = self.batch(nb::cast<std::size_t>(given[0]));
  for (const auto [key, column] : nb::cast<nb::dict>(given[1])) {
    const std::string_view name = to_text(key, "a field's name");
    const auto field = std::ranges::find(schema.fields, name, &Field::name);
    set_column(batch, name, field == schema.fields.end() ? nullptr : &*field, column);
  }
  const WriteResult result = [&] {
    const nb::gil_scoped_release release;
    return (self.*kMethod)(batch);
  }();
  nb::list failures;
  for (const auto& [row, code, message] : result.failures) {
    failures.append(nb::make_tuple(row, to_string(code), message));
  }
  return nb::make_tuple(result.count, failures);
}

// `running` is (threads, progress).
template <class Body>
void run(const nb::tuple& running, const Body& body) {
  Call(running[0], running[1]).run(body);
}

void bind_upkeep(nb::class_<Collection>& collection) {
  const auto plain = [&](const char* name, auto method) {
    collection.def(name, [method](Collection& self, const nb::tuple& running) {
      run(running, [&](const Context& context) { (self.*method)(context); });
    });
  };
  plain("flush", &Collection::flush);
  plain("optimize", &Collection::optimize);
  plain("refresh", &Collection::refresh);
  plain("verify", &Collection::verify);
  collection
      .def("create_index",
           [](Collection& self, const nb::tuple& index, const nb::tuple& running) {
             const std::string_view field = to_text(index[0], "field");
             const OptionMap options = to_options(index[1]);
             run(running,
                 [&](const Context& context) { self.create_index(field, options, context); });
           })
      .def(
          "drop_index",
          [](Collection& self, nb::handle name, const nb::tuple& running) {
            const std::string_view field = to_text(name, "field");
            run(running, [&](const Context& context) { self.drop_index(field, context); });
          },
          "field"_a.none(), "running"_a)
      .def("add_field",
           [](Collection& self, const nb::tuple& given) {
             Field field = to_field(given);
             const nb::gil_scoped_release release;
             self.add_field(std::move(field));
           })
      .def(
          "backup",
          [](const Collection& self, nb::handle folder, const nb::tuple& running) {
            const std::filesystem::path path = to_folder(folder);
            run(running, [&](const Context& context) { self.backup(path, context); });
          },
          "folder"_a.none(), "running"_a)
      .def("close", &Collection::close, nb::call_guard<nb::gil_scoped_release>())
      .def("destroy", &Collection::destroy, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace

void bind_collection(nb::module_& module) {
  nb::module_ native = module.def_submodule("collections");
  bind_records(native);
  nb::class_<Collection> collection(native, "Handle");
  native.def("create", create, "folder"_a.none(), "fields"_a, "settings"_a, "handle"_a);
  native.def("open", open_collection, "folder"_a.none(), "handle"_a, "progress"_a.none());
  collection.def("schema", schema_of)
      .def("stats", stats_of)
      .def("size", &Collection::size)
      .def("insert", write<&Collection::insert>)
      .def("upsert", write<&Collection::upsert>)
      .def("update", write<&Collection::update>)
      .def("delete", write<&Collection::remove>)
      .def("delete_by_filter", [](Collection& self, const nb::tuple& filter) {
        const Where where = to_where(filter[0], filter[1]);
        const nb::gil_scoped_release release;
        return self.delete_by_filter(where);
      });
  bind_upkeep(collection);
  bind_queries(native, collection);
}

}  // namespace nearmost::python
