#include "collection/manifest.h"

#include <algorithm>

#include "collection/manifest_json.h"
#include "io/checksum.h"

namespace nearmost {
namespace {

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
    manifest = manifest_from(file->properties().at("manifest"));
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
  contents.properties["manifest"] = json_of(*this);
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

std::uint64_t field_hash(const Field& field) { return checksum(bytes_in(json_of(field))); }

std::string index_file_name(const Field& field, std::uint64_t number) {
  return file_name(number, field.is_vector() ? FileKind::index : FileKind::invert);
}

}  // namespace nearmost
