#include "collection/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/checksum.h"

namespace nearmost {

using Json = nlohmann::json;

// The JSON library finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexEntry, column, file, stamp)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SegmentEntry, number, sealed, log_bytes, rows, first_doc_id,
                                   last_doc_id, indexes)

void to_json(Json& json, const Type& type) { json = to_string(type); }
void from_json(const Json& json, Type& type) { type = type_named(json.get<std::string>()); }
void to_json(Json& json, const BuildOptions& options) { json = options.values; }
void from_json(const Json& json, BuildOptions& options) { json.get_to(options.values); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type, array, dimension, nullable, index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, name, key, max_docs_per_segment, fields)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, collection_id, generation, next_file, next_doc_id,
                                   schema, segments)

namespace {

// Destroying a Json that has children allocates, and aborts if that fails. This one empties its
// value from the leaves up.
struct Tree {
  Json json;

  ~Tree() { empty_out(json, 8); }

  static void empty_out(Json& value, int depth) {
    if (depth == 0) return;
    if (auto* array = value.get_ptr<Json::array_t*>()) {
      for (Json& child : *array) empty_out(child, depth - 1);
    } else if (auto* object = value.get_ptr<Json::object_t*>()) {
      for (auto& [name, child] : *object) empty_out(child, depth - 1);
    }
    value.clear();
  }
};

std::string dead_section(const SegmentEntry& segment) {
  return fmt::format("{}.dead", segment.number);
}

SegmentEntry entry_of(const Segment& segment) {
  if (!segment.is_sealed()) return {.number = segment.number, .log_bytes = segment.log_bytes};
  SegmentEntry entry{.number = segment.number,
                     .sealed = true,
                     .rows = segment.rows(),
                     .first_doc_id = segment.table->doc_id(0),
                     .last_doc_id = segment.table->doc_id(segment.rows() - 1),
                     .dead = *segment.dead};
  if (segment.dead_count != 0) entry.dead.words.resize(ceil_div(entry.rows, 64));
  for (std::size_t column = 0; column < segment.indexes.size(); ++column) {
    const auto& slot = segment.indexes[column];
    if (slot && slot->file != 0) entry.indexes.push_back({column, slot->file, slot->stamp});
  }
  return entry;
}

void check_is_collection(const Folder& folder) {
  const std::vector<std::string> names = folder.names();
  if (std::ranges::find(names, kManifestName) != names.end()) return;
  if (std::ranges::any_of(names, is_data_file)) return;
  fail(ErrorCode::not_found, "there is no collection at '{}'", folder.path().string());
}

}  // namespace

Manifest Manifest::of(const Snapshot& snapshot, std::uint64_t generation, std::uint64_t next_file) {
  Manifest manifest{snapshot.collection_id, generation, next_file, snapshot.next_doc_id,
                    snapshot.layout->schema()};
  for (const SegmentPtr& segment : snapshot.segments) {
    manifest.segments.push_back(entry_of(*segment));
  }
  return manifest;
}

Manifest Manifest::read(const Folder& folder, bool check_every_byte) {
  std::shared_ptr<const Container> file;
  try {
    file = folder.read_container(kManifestName);
  } catch (const Error&) {
    check_is_collection(folder);
    throw;
  }
  if (check_every_byte) {
    const Context context;
    Job job(context);
    file->verify(job);
  }
  Manifest manifest;
  try {
    Tree{Json::parse(file->properties().at("manifest"))}.json.get_to(manifest);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    file->input()->damaged("{}", error.what());
  }
  for (SegmentEntry& segment : manifest.segments) {
    for (const IndexEntry& index : segment.indexes) {
      if (index.column - 1 >= manifest.schema.fields.size()) {
        file->input()->damaged("it lists an index of a field that it lacks");
      }
    }
    if (!file->has(dead_section(segment))) continue;
    segment.dead.words =
        file->array<std::uint64_t>(dead_section(segment), ceil_div(segment.rows, 64));
  }
  return manifest;
}

std::set<std::string> Manifest::file_names() const {
  std::set<std::string> names;
  for (const SegmentEntry& segment : segments) {
    names.insert(file_name(segment.number, segment.sealed ? FileKind::docs : FileKind::log));
    for (const IndexEntry& index : segment.indexes) {
      names.insert(index_file_name(schema.fields[index.column - 1], index.file));
    }
  }
  return names;
}

void Manifest::prepare(const Folder& folder) const {
  ContainerContents contents;
  contents.properties["manifest"] = Tree{*this}.json.dump();
  for (const SegmentEntry& segment : segments) {
    if (segment.dead.words.empty()) continue;
    contents.add(dead_section(segment), Column::of(segment.dead.words));
  }
  const Context context{.threads = 1};
  Job job(context);
  folder.write_container(kNextManifestName, std::move(contents), job);
  // The files that it names must not be lost to a crash that keeps it.
  folder.sync();
}

void Manifest::switch_over(const Folder& folder) {
  folder.file_system()->rename(folder / kNextManifestName, folder / kManifestName);
  folder.sync();
}

std::uint64_t field_hash(const Field& field) { return checksum(bytes_in(Tree{field}.json.dump())); }

std::string index_file_name(const Field& field, std::uint64_t number) {
  return file_name(number, field.is_vector() ? FileKind::index : FileKind::invert);
}

}  // namespace nearmost
