#include "collection.h"

#include "arguments.h"
#include "boundary.h"
#include "index/option_reader.h"
#include "table_in.h"
#include "table_out.h"
#include "text.h"

using namespace nearmost;
using namespace nearmost::c;

Where nearmost::c::to_where(const char* filter, const nearmost_table* params) {
  return {filter == nullptr ? "" : filter, to_document(params)};
}

namespace {

// `reader` has given its other options already.
CollectionOptions to_handle_options(OptionReader& reader) {
  CollectionOptions options;
  options.read_only = reader.flag("read_only").value_or(options.read_only);
  options.wal_sync_every = reader.number("wal_sync_every", 0);
  options.background = reader.flag("background").value_or(options.background);
  options.threads = reader.number("threads", 0).value_or(options.threads);
  options.max_buffer_size = reader.number("max_buffer_size", 0).value_or(options.max_buffer_size);
  reader.reject_others("a collection");
  return options;
}

Schema to_schema(nearmost_strings fields, OptionReader& reader) {
  Schema schema{.fields = {}, .name = reader.text("name").value_or("")};
  schema.max_docs_per_segment =
      reader.number("max_docs_per_segment", 0).value_or(schema.max_docs_per_segment);
  bool has_key = false;
  for (const std::string& text : to_list(fields)) {
    Field field = to_field(text);
    if (field.name != "key" || std::exchange(has_key, true)) {
      schema.fields.push_back(std::move(field));
    } else if (field.array || field.dimension != 0 || field.nullable ||
               !field.index.values.empty()) {
      reject("the key is key:string or key:int64, not '{}'", text);
    } else {
      schema.key = field.type;
    }
  }
  return schema;
}

WriteResult apply_change(Collection& collection, nearmost_change change, const Batch& batch) {
  switch (change) {
    case NEARMOST_INSERT:
      return collection.insert(batch);
    case NEARMOST_UPSERT:
      return collection.upsert(batch);
    case NEARMOST_UPDATE:
      return collection.update(batch);
    case NEARMOST_DELETE:
      return collection.remove(batch);
    default:
      reject("{} is no nearmost_change", change);
  }
}

nearmost_table* from_failures(std::span<const Failure> failures) {
  TableBuilder table;
  ColumnBuilder& rows = table.column({.name = "row"});
  ColumnBuilder& statuses = table.column({.name = "status", .type = Type::int32});
  ColumnBuilder& messages = table.column({.name = "message", .type = Type::string});
  for (const auto& [row, code, message] : failures) {
    rows.add(static_cast<std::int64_t>(row));
    statuses.add(static_cast<std::int64_t>(code));
    messages.add(message);
  }
  return table.finish();
}

template <class Handle, class Method, class... Arguments>
nearmost_status run(Handle* collection, Method method, const nearmost_context* context,
                    Arguments... texts) {
  return guarded([&] {
    (required(collection, "collection")->*method)(required(texts, "the field or folder")...,
                                                  to_context(context));
  });
}

}  // namespace

nearmost_status nearmost_collection_create(const char* folder, nearmost_strings fields,
                                           nearmost_strings options,
                                           nearmost_collection** collection) {
  return produce(collection, [&] {
    OptionReader reader(to_options(options));
    Schema schema = to_schema(fields, reader);
    return new nearmost_collection{Collection::create(required(folder, "folder"), std::move(schema),
                                                      to_handle_options(reader))};
  });
}

nearmost_status nearmost_collection_open(const char* folder, nearmost_strings options,
                                         const nearmost_context* context,
                                         nearmost_collection** collection) {
  return produce(collection, [&] {
    OptionReader reader(to_options(options));
    return new nearmost_collection{Collection::open(
        required(folder, "folder"), to_handle_options(reader), to_context(context))};
  });
}

nearmost_status nearmost_collection_close(nearmost_collection* collection) {
  return guarded([&] { required(collection, "collection")->close(); });
}

nearmost_status nearmost_collection_destroy(nearmost_collection* collection) {
  return guarded([&] { required(collection, "collection")->destroy(); });
}

void nearmost_collection_free(nearmost_collection* collection) { delete collection; }

nearmost_status nearmost_collection_schema(const nearmost_collection* collection,
                                           nearmost_strings* fields) {
  return produce(fields, [&] {
    const Schema schema = required(collection, "collection")->schema();
    std::vector<std::string> list{from_field({.name = "key", .type = schema.key})};
    for (const Field& field : schema.fields) list.push_back(from_field(field));
    return from_list(list);
  });
}

nearmost_status nearmost_collection_size(const nearmost_collection* collection, uint64_t* size) {
  return produce(size, [&] { return required(collection, "collection")->size(); });
}

nearmost_status nearmost_collection_stats(const nearmost_collection* collection,
                                          nearmost_strings* stats) {
  return produce(stats, [&] {
    const CollectionStats now = required(collection, "collection")->stats();
    const Schema schema = collection->schema();
    OptionMap all{{"name", schema.name},
                  {"max_docs_per_segment", std::to_string(schema.max_docs_per_segment)},
                  {"document_count", std::to_string(now.document_count)},
                  {"immutable_segments", std::to_string(now.immutable_segments)},
                  {"mutable_documents", std::to_string(now.mutable_documents)},
                  {"deleted_documents", std::to_string(now.deleted_documents)},
                  {"storage_memory_bytes", std::to_string(now.storage_memory_bytes)},
                  {"rebuilt_indexes", std::to_string(now.rebuilt_indexes)}};
    if (!now.background_error.empty()) all["background_error"] = now.background_error;
    for (const auto& [field, share] : now.index_completeness) {
      all["index_completeness." + field] = fmt::format("{}", share);
    }
    return from_options(all);
  });
}

nearmost_status nearmost_collection_write(nearmost_collection* collection, nearmost_change change,
                                          const nearmost_table* documents, uint64_t* count,
                                          nearmost_table** failures) {
  if (count != nullptr) *count = 0;
  if (failures != nullptr) *failures = nullptr;
  return guarded([&] {
    const std::size_t rows = required(documents, "documents")->row_count;
    Batch batch = required(collection, "collection")->batch(rows);
    fill(batch, *documents);
    const WriteResult result = apply_change(*collection, change, batch);
    if (count != nullptr) *count = result.count;
    if (result.ok()) return;
    if (failures != nullptr) *failures = from_failures(result.failures);
    const Failure& first = result.failures.front();
    fail(first.code, "{} of {} rows failed, first {}", result.failures.size(), rows, first.message);
  });
}

nearmost_status nearmost_collection_delete_by_filter(nearmost_collection* collection,
                                                     const char* filter,
                                                     const nearmost_table* params,
                                                     uint64_t* count) {
  return produce(count, [&] {
    return required(collection, "collection")->delete_by_filter(to_where(filter, params));
  });
}

nearmost_status nearmost_collection_flush(nearmost_collection* collection,
                                          const nearmost_context* context) {
  return run(collection, &Collection::flush, context);
}

nearmost_status nearmost_collection_optimize(nearmost_collection* collection,
                                             const nearmost_context* context) {
  return run(collection, &Collection::optimize, context);
}

nearmost_status nearmost_collection_create_index(nearmost_collection* collection, const char* field,
                                                 nearmost_strings options,
                                                 const nearmost_context* context) {
  return guarded([&] {
    required(collection, "collection")
        ->create_index(required(field, "field"), to_options(options), to_context(context));
  });
}

nearmost_status nearmost_collection_drop_index(nearmost_collection* collection, const char* field,
                                               const nearmost_context* context) {
  return run(collection, &Collection::drop_index, context, field);
}

nearmost_status nearmost_collection_add_field(nearmost_collection* collection, const char* field) {
  return guarded(
      [&] { required(collection, "collection")->add_field(to_field(required(field, "field"))); });
}

nearmost_status nearmost_collection_refresh(nearmost_collection* collection,
                                            const nearmost_context* context) {
  return run(collection, &Collection::refresh, context);
}

nearmost_status nearmost_collection_verify(const nearmost_collection* collection,
                                           const nearmost_context* context) {
  return run(collection, &Collection::verify, context);
}

nearmost_status nearmost_collection_backup(const nearmost_collection* collection,
                                           const char* folder, const nearmost_context* context) {
  return run(collection, &Collection::backup, context, folder);
}
