#include "collection/whole_folder.h"

#include <random>

#include "collection/segment_files.h"

namespace nearmost {
namespace {

std::uint64_t new_collection_id() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy();
}

void remove_data_files(const Folder& folder, FunctionRef<void(const std::string&)> remove) {
  for (const std::string& name : folder.names()) {
    if (is_data_file(name) || name == kNextManifestName) remove(name);
  }
}

Manifest write_segments(const Folder& folder, const Snapshot& state, const Context& context) {
  Snapshot copy{.collection_id = new_collection_id(),
                .layout = state.layout,
                .next_doc_id = state.next_doc_id};
  const SegmentFiles files(folder, copy);
  Job job(context);
  std::uint64_t next_file = 1;
  for (const SegmentPtr& original : state.segments) {
    if (original->live_count() == 0) continue;
    const auto segment = std::make_shared<Segment>(*original);
    segment->number = next_file++;
    segment->table = files.save_table(segment->number, *original->table, job);
    for (std::size_t column = 0; column < segment->indexes.size(); ++column) {
      const std::shared_ptr<IndexSlot> slot = std::exchange(segment->indexes[column], nullptr);
      try {
        if (!slot || !slot->is_whole || slot->is_damaged) continue;
        segment->indexes[column] = files.save_index(*segment, column, *slot, next_file++, context);
      } catch (const Error& error) {
        // The copy can build it from its documents.
        if (error.code() != ErrorCode::data_loss) throw;
      }
    }
    copy.segments.push_back(segment);
  }
  return Manifest::of(copy, 1, next_file);
}

double completeness(const Snapshot& state, std::size_t column) {
  if (state.live_count() == 0 || state.layout->is_plain_flat(column)) return 1;
  std::uint64_t uncovered = 0;
  for (const SegmentPtr& segment : state.segments) {
    if (!segment->lacks_index(column)) continue;
    segment->live_rows().visit_from(segment->indexes[column]->usable_rows(), [&](std::size_t) {
      ++uncovered;
      return true;
    });
  }
  return 1 - static_cast<double>(uncovered) / static_cast<double>(state.live_count());
}

// Sealed documents and indexes are mapped, and the system takes those pages back as it needs.
std::uint64_t memory_of(const Segment& segment) {
  std::uint64_t bytes = segment.dead->words.size() * sizeof(std::uint64_t);
  if (!segment.is_sealed()) bytes += segment.table->bytes();
  for (std::size_t column = 0; column < segment.indexes.size(); ++column) {
    const auto& slot = segment.indexes[column];
    if (slot && slot->file == 0 && slot->covered != 0) bytes += (*segment.table)[column].bytes();
  }
  return bytes;
}

}  // namespace

void write_collection(const Folder& folder, const Snapshot& state, const Context& context) {
  try {
    write_segments(folder, state, context).prepare(folder);
  } catch (...) {
    remove_data_files(folder, [&](const std::string& name) { folder.discard(name); });
    throw;
  }
  Manifest::switch_over(folder);
}

void remove_collection(const Folder& folder) {
  FileSystem& disk = *folder.file_system();
  remove_data_files(folder, [&](const std::string& name) { disk.remove(folder / name); });
  disk.remove(folder / kManifestName);
  folder.discard(kLockName);
  folder.sync();
  try {
    disk.remove(folder.path());
  } catch (const Error&) {
    return;  // It holds files that are not ours, or is a mount point.
  }
}

CollectionStats stats_of(const Snapshot& state) {
  CollectionStats stats;
  stats.document_count = state.live_count();
  stats.immutable_segments = state.sealed_count();
  for (const SegmentPtr& segment : state.segments) {
    if (!segment->is_sealed()) stats.mutable_documents += segment->live_count();
    stats.deleted_documents += segment->dead_count;
    stats.storage_memory_bytes += memory_of(*segment);
  }
  for (std::size_t column = 0; column < state.layout->size(); ++column) {
    if (!state.layout->is_indexed(column)) continue;
    stats.index_completeness[(*state.layout)[column].name] = completeness(state, column);
  }
  return stats;
}

}  // namespace nearmost
