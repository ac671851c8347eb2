#include "collection/load.h"

#include <algorithm>

#include "collection/change.h"
#include "collection/segment_files.h"

namespace nearmost {
namespace {

class Loader {
 public:
  Loader(const Folder& folder, const Manifest& manifest, const Snapshot* previous, Job& job)
      : folder_(folder),
        previous_(previous != nullptr && previous->collection_id == manifest.collection_id
                      ? previous
                      : nullptr),
        job_(job),
        loaded_{manifest,
                {.collection_id = manifest.collection_id,
                 .layout = std::make_shared<Layout>(manifest.schema),
                 .next_doc_id = manifest.next_doc_id},
                std::nullopt},
        files_(folder, loaded_.snapshot) {}

  Loaded load() {
    for (const SegmentEntry& entry : loaded_.manifest.segments) {
      job_.check();
      const auto segment = std::make_shared<Segment>();
      segment->number = entry.number;
      segment->add_slots(*loaded_.snapshot.layout);
      entry.sealed ? open_sealed(entry, *segment) : replay(entry, *segment);
      keep_unsaved_indexes(*segment);
      loaded_.snapshot.segments.push_back(segment);
    }
    loaded_.snapshot.kill(std::move(killed_));
    if (!is_clean_) loaded_.clean_end.reset();
    return std::move(loaded_);
  }

  // Why the first unusable index is so.
  const std::optional<Error>& index_failure() const { return index_failure_; }

 private:
  const Segment* earlier_state_of(std::uint64_t number) const {
    const auto position = previous_ != nullptr ? previous_->position_of(number) : std::nullopt;
    return position ? previous_->segments[*position].get() : nullptr;
  }

  // The earlier state's index of a column, if the field is as it was.
  std::shared_ptr<IndexSlot> earlier_index(std::uint64_t number, std::size_t column) const {
    const Segment* earlier = earlier_state_of(number);
    if (earlier == nullptr || column >= earlier->indexes.size()) return nullptr;
    const Layout& layout = *loaded_.snapshot.layout;
    const bool is_same = (*previous_->layout)[column].index.values == layout[column].index.values;
    return is_same ? earlier->indexes[column] : nullptr;
  }

  void open_sealed(const SegmentEntry& entry, Segment& segment) {
    const Segment* earlier = earlier_state_of(entry.number);
    segment.table =
        earlier != nullptr && earlier->is_sealed() ? earlier->table : files_.open_table(entry);
    segment.dead = std::make_shared<Bits>(entry.dead);
    segment.dead_count = entry.dead.count();
    for (const IndexEntry& index : entry.indexes) {
      std::shared_ptr<IndexSlot>& slot = segment.indexes[index.column];
      slot = earlier_index(entry.number, index.column);
      try {
        if (!slot || slot->file != index.file) slot = files_.open_index(segment, index);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::data_loss) throw;
        if (!index_failure_) index_failure_ = error;
        slot = std::make_shared<IndexSlot>();
        slot->is_damaged = true;
      }
    }
  }

  void keep_unsaved_indexes(Segment& segment) const {
    for (std::size_t column = 0; column < segment.indexes.size(); ++column) {
      if (!segment.indexes[column] || segment.indexes[column]->is_whole) continue;
      const std::shared_ptr<IndexSlot> slot = earlier_index(segment.number, column);
      if (slot && slot->file == 0) segment.indexes[column] = slot;
    }
  }

  void replay(const SegmentEntry& entry, Segment& segment) {
    Snapshot& snapshot = loaded_.snapshot;
    const Input log(folder_.read(file_name(entry.number, FileKind::log)));
    Table table;
    const auto apply = [&](SharedBytes payload) {
      job_.check();
      const Change change = Change::parse(std::move(payload), *snapshot.layout, log);
      killed_.insert(killed_.end(), change.killed.begin(), change.killed.end());
      if (change.rows() != 0) table = table.with_rows(change.columns, change.first_doc_id);
      snapshot.next_doc_id = std::max(snapshot.next_doc_id, change.first_doc_id + change.rows());
    };
    const LogEnd end = replay_log(log, segment_identity(snapshot.collection_id, entry.number),
                                  entry.log_bytes, apply);
    segment.table = std::make_shared<Table>(std::move(table));
    segment.log_bytes = entry.log_bytes;
    is_clean_ = is_clean_ && !end.is_torn && end.last_change == entry.log_bytes;
    loaded_.clean_end = end;
  }

  const Folder& folder_;
  const Snapshot* previous_;
  Job& job_;
  Loaded loaded_;
  SegmentFiles files_;
  std::vector<std::uint64_t> killed_;
  bool is_clean_ = true;
  std::optional<Error> index_failure_;
};

// A writer removes the files that its new manifest lacks, so a failure counts only if the manifest
// has stayed the same.
Loaded load_settled(const Folder& folder, const Snapshot* previous, bool is_strict, Job& job) {
  for (Manifest manifest = Manifest::read(folder, is_strict);;) {
    const auto has_moved_on = [&] {
      const std::uint64_t tried = manifest.generation;
      manifest = Manifest::read(folder, is_strict);
      return manifest.generation != tried;
    };
    try {
      Loader loader(folder, manifest, previous, job);
      Loaded loaded = loader.load();
      if (loader.index_failure() && is_strict) throw Error(*loader.index_failure());
      if (!loader.index_failure() || !has_moved_on()) return loaded;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::data_loss || !has_moved_on()) throw;
    }
  }
}

}  // namespace

Loaded load_folder(const Folder& folder, const Snapshot* previous, Job& job) {
  return load_settled(folder, previous, false, job);
}

void verify_folder(const Folder& folder, const Context& context) {
  Job job(context);
  const Loaded loaded = load_settled(folder, nullptr, true, job);
  for (const SegmentPtr& segment : loaded.snapshot.segments) {
    if (segment->is_sealed()) segment->table->file()->verify(job);
    for (const auto& slot : segment->indexes) {
      if (slot && slot->vectors) slot->vectors->verify(context);
      if (slot && slot->inverted_file) slot->inverted_file->verify(job);
    }
  }
}

}  // namespace nearmost
