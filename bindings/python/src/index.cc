#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "bindings.h"
#include "index/shard_folder.h"
#include "io/read_scope.h"
#include "search.h"
#include "sparse.h"
#include "streams.h"

namespace nearmost::python {
namespace {

using namespace nb::literals;

nb::dict info_of(const Index& index) {
  const IndexInfo info = index.info();
  nb::dict result;
  result["type"] = info.type;
  result["metric"] = to_string(info.metric);
  result["dimension"] = info.dimension;
  result["count"] = info.count;
  result.update(from_options(info.details));
  return result;
}

// Calls body(rows, is_single) with the input as sparse rows or as dense ones.
template <class Body>
auto with_vectors(nb::handle input, bool as_sparse, const Body& body) {
  if (as_sparse) {
    const SparseVectors vectors = to_sparse(input, "vectors");
    return body(vectors.rows(), vectors.is_single);
  }
  const Vectors vectors = to_vectors(input, "vectors");
  return body(vectors.rows, vectors.is_single);
}

Index build_index(nb::handle input, nb::handle given_ids, nb::handle options, nb::handle threads,
                  nb::handle progress) {
  return with_vectors(input, is_sparse(input), [&](const auto& rows, bool is_single) {
    if (is_single) reject("vectors must be a matrix with one row a vector, but has one axis");
    const auto ids = to_ids(given_ids, rows.count());
    const BuildOptions parsed = to_options(options);
    return Call(threads, progress).run([&](const Context& context) {
      return build(rows, ids.values, parsed, context);
    });
  });
}

// For the calls that read, but take no Context.
template <class Body>
auto reading_interruptibly(const Body& body) {
  return Call(nb::none(), Py_False).run([&](const Context& context) {
    Job job(context);
    const ReadScope scope(job);
    return body();
  });
}

Index open_index(nb::handle source, nb::handle memory_budget, nb::handle max_buffer_size,
                 nb::handle direct_io, nb::handle remote) {
  OpenOptions options;
  if (!memory_budget.is_none()) options.memory_budget = to_size(memory_budget, "memory_budget");
  options.max_buffer_size = to_size(max_buffer_size, "max_buffer_size");
  options.direct_io = to_flag(direct_io, "direct_io");
  const auto path = to_path(source);
  const auto reader = path ? nullptr : to_reader(source);
  const auto url_options = to_remote(path, remote);
  return reading_interruptibly([&] {
    if (!url_options) return path ? open(*path, options) : open(reader, options);
    return operation("open",
                     [&] { return Index(open_file_or_shards({*path, *url_options}, options)); });
  });
}

void add(Index& index, nb::handle input, nb::handle given_ids, nb::handle threads,
         nb::handle progress) {
  with_vectors(input, index.dimension() == 0 || is_sparse(input), [&](const auto& rows, bool) {
    const auto ids = to_ids(given_ids, rows.count());
    Call(threads, progress).run([&](const Context& context) {
      index.add(rows, ids.values, context);
    });
  });
}

void save(const Index& index, nb::handle destination, nb::handle remote, nb::handle threads,
          nb::handle progress) {
  Call call(threads, progress);
  write_to(destination, remote, call,
           [&](auto& target, const Context& context) { index.save(target, context); });
}

void optimize_for_search(const Index& index, nb::handle threads, nb::handle progress) {
  Call(threads, progress).run([&](const Context& context) { index.optimize_for_search(context); });
}

const char* verify(const Index& index, nb::handle progress) {
  const Verified verified =
      Call(nb::none(), progress).run([&](const Context& context) { return index.verify(context); });
  return verified == Verified::checksums ? "checksums" : "structure";
}

nb::object centroids_of(const Index& index) {
  const std::vector<float> values = index.centroids();
  return array_of(values, {values.size() / index.dimension(), index.dimension()});
}

nb::tuple read_list(const Index& index, nb::handle number) {
  const std::size_t list = to_size(number, "list");
  const ListContents contents = reading_interruptibly([&] { return index.read_list(list); });
  return nb::make_tuple(array_of(contents.ids, {contents.ids.size()}),
                        array_of(contents.vectors, {contents.ids.size(), index.dimension()}));
}

std::string describe(const Index& index) {
  const IndexInfo info = index.info();
  const std::string rows =
      info.dimension == 0 ? "sparse rows" : fmt::format("rows of dimension {}", info.dimension);
  return fmt::format("<nearmost.Index {}: {} {}, {}>", info.type, info.count, rows,
                     to_string(info.metric));
}

}  // namespace

void bind_index(nb::module_& module) {
  const auto threads = "threads"_a = nb::none();
  const auto progress = "progress"_a = nb::none();
  nb::class_<Index> index(module, "Index", "A searchable index. Threads may share it.");
  index.def_prop_ro("info", info_of, "The type, metric, dimension, count and resolved options.")
      .def_prop_ro("centroids", centroids_of, "A copy of an IVF index's centroids.")
      .def("read_list", read_list, "list"_a, "One IVF list as (ids, vectors).")
      .def("add", add, "vectors"_a.none(), "ids"_a = nb::none(), nb::kw_only(), threads, progress,
           "Adds rows in memory. Only save() changes a file.")
      .def("save", save, "destination"_a.none(), nb::kw_only(), "remote"_a = nb::none(), threads,
           progress, "Writes to a path or an s3:// URL, atomically, or to an object with write().")
      .def("optimize_for_search", optimize_for_search, nb::kw_only(), threads, progress,
           "Does now the loading that the first searches would do.")
      .def("verify", verify, nb::kw_only(), progress,
           "Reads the whole index and says what it could check: 'checksums' or 'structure'.")
      .def("__len__", &Index::count)
      .def("__repr__", describe);
  bind_search(module, index);

  module.def("build", build_index, "vectors"_a.none(), "ids"_a.none(), "options"_a, threads,
             progress);
  module.def("open", open_index, "source"_a.none(), nb::kw_only(), "memory_budget"_a = nb::none(),
             "max_buffer_size"_a = 0, "direct_io"_a = false, "remote"_a = nb::none(),
             "Opens an index from a path, a URL, bytes, a seekable file, or an object with "
             "pread_many(ranges).");
  module.def(
      "estimate_size",
      [](nb::handle options, nb::handle count) {
        return estimate_size(to_options(options), to_size(count, "count"));
      },
      "options"_a, "count"_a, "About how many bytes the file of `count` rows will take.");
}

}  // namespace nearmost::python
