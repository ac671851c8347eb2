#include "collection/upkeep.h"

#include <algorithm>

#include "collection/compaction.h"
#include "collection/segment_files.h"

namespace nearmost {
namespace {

// Past this many, a writer seals them itself, so that it cannot outrun the disk.
constexpr std::size_t kMostFrozenSegments = 2;

}  // namespace

Upkeep::Upkeep(Store& store, const CollectionOptions& options)
    : store_(store),
      has_background_(options.background),
      threads_(std::make_shared<ThreadBudget>(options.threads)),
      first_unflushed_(store.snapshot()->next_doc_id),
      quick_([this](const std::stop_token& stop) {
        threads_->run_when_free(stop, [&] { seal_and_grow(background(stop)); });
      }),
      slow_([this](const std::stop_token& stop) {
        threads_->run_when_free(stop, [&] { index_and_merge(background(stop)); });
      }) {}

Upkeep::Lock Upkeep::wait_for(std::timed_mutex& mutex, const Context& context, Lane* rival) {
  Job job(context);
  job.begin("waiting", 1);
  std::unique_lock lock(mutex, std::try_to_lock);
  while (!lock.owns_lock()) {
    if (rival != nullptr) rival->interrupt();
    job.check();
    // The thread sanitizer doesn't know the call that waits by the steady clock.
    std::ignore =
        lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20));
  }
  return lock;
}

Context Upkeep::background(std::stop_token stop) const {
  Context context = limited({.stop = std::move(stop)});
  const std::size_t limit = context.threads != 0 ? context.threads : default_threads();
  context.threads = std::max<std::size_t>(1, limit / 2);
  return context;
}

void Upkeep::wake(Lane& lane) const {
  if (has_background_) lane.wake();
}

void Upkeep::stop() {
  quick_.stop();
  slow_.stop();
}

std::string Upkeep::failure() const {
  const std::string quick = quick_.failure();
  return quick.empty() ? slow_.failure() : quick;
}

void Upkeep::recover(const Context& context) {
  try {
    if (!store_.is_read_only()) store_.sweep();
    if (!store_.is_read_only() && !store_.snapshot()->has_open_segment) {
      // What we read from the logs may be only in the page cache, even for good after a failed
      // sync. So it is written afresh, and those logs are never continued.
      seal_frozen(context);
      store_.exclusively([](Store::Turn& turn) { turn.commit_with_new_segment(turn.head()); });
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::data_loss) throw;
    store_.refuse_changes(error.what());
    return;
  }
  try {
    build_indexes(Scope::damaged, context);
  } catch (const Error& error) {
    // Queries scan the documents meanwhile. The background tries again, and reports why it can't.
    if (error.code() == ErrorCode::cancelled) throw;
  }
  const SnapshotPtr state = store_.snapshot();
  if (!store_.is_read_only() && state->segments.size() > 1) wake(quick_);
}

void Upkeep::after_write() {
  const SnapshotPtr state = store_.snapshot();
  if (state->frozen_count() > (has_background_ ? kMostFrozenSegments : 0)) {
    try {
      seal_frozen({.threads = 1});
    } catch (const Error&) {
      wake(quick_);  // The write stands, in its log. The background reports the failure.
    }
  }
  if (state->frozen_count() != 0) wake(quick_);
  const auto is_wasteful = [](const SegmentPtr& segment) { return is_worth_rewriting(*segment); };
  if (std::ranges::any_of(state->segments, is_wasteful)) wake(slow_);
}

void Upkeep::after_slow_query() { wake(quick_); }

void Upkeep::seal_frozen(const Context& context) {
  const Lock lock = wait_for(sealing_, context);
  const SnapshotPtr state = store_.snapshot();
  const auto frozen =
      std::span(state->segments).subspan(state->sealed_count(), state->frozen_count());
  if (frozen.empty()) return;
  store_.check_takes_changes();
  Job job(context);
  Store::Drafts drafts(store_);
  std::vector<std::shared_ptr<const Table>> tables;
  for (const SegmentPtr& segment : frozen) {
    tables.push_back(
        segment->live_count() == 0
            ? nullptr
            : SegmentFiles(store_.folder(), *state)
                  .save_table(drafts.add(FileKind::docs, segment->number), *segment->table, job));
  }
  store_.exclusively([&](Store::Turn& turn) {
    Snapshot next = turn.head();
    for (std::size_t i = 0; i < frozen.size(); ++i) {
      const std::size_t position = *next.position_of(frozen[i]->number);
      if (tables[i]) {
        next.edit(position).table = tables[i];
      } else {
        next.segments.erase(next.segments.begin() + static_cast<std::ptrdiff_t>(position));
      }
    }
    turn.commit(std::move(next));
  });
}

void Upkeep::seal_everything(const Context& context) {
  store_.exclusively([](Store::Turn& turn) { turn.freeze_open_segment(); });
  seal_frozen(context);
}

void Upkeep::merge_unindexed(const Context& context) {
  const SnapshotPtr state = store_.snapshot();
  for (const Run run : runs_to_index(*state, first_unflushed_)) {
    store_.check_takes_changes();
    compact(store_, *state, {run}, context);
  }
}

void Upkeep::build_indexes(Scope scope, const Context& context) {
  // Segments sealed from here on are left to the next call, so that this one ends.
  const SnapshotPtr asked = store_.snapshot();
  for (std::size_t asked_at = 0; asked_at < asked->sealed_count(); ++asked_at) {
    const Lock lock = wait_for(indexing_, context);
    const SnapshotPtr state = store_.snapshot();
    const auto position = state->position_of(asked->segments[asked_at]->number);
    if (!position) continue;
    const Segment& segment = *state->segments[*position];
    if (scope == Scope::lasting && is_worth_rewriting(segment)) continue;

    Store::Drafts drafts(store_);
    std::vector<std::pair<std::size_t, std::shared_ptr<IndexSlot>>> built;
    for (std::size_t column = 0; column < segment.indexes.size(); ++column) {
      if (!segment.lacks_index(column)) continue;
      if (scope == Scope::damaged && !segment.indexes[column]->is_damaged) continue;
      store_.check_takes_changes();
      built.emplace_back(column, make_index(store_, drafts, *state, segment, column, context));
    }
    if (built.empty()) continue;
    store_.exclusively([&](Store::Turn& turn) {
      Snapshot next = turn.head();
      const auto now_at = next.position_of(segment.number);
      if (!now_at || next.collection_id != state->collection_id) return;
      Segment& current = next.edit(*now_at);
      std::uint64_t repaired = 0;
      for (const auto& [column, slot] : built) {
        if (current.indexes[column] != segment.indexes[column]) continue;
        repaired += std::exchange(current.indexes[column], slot)->is_damaged ? 1 : 0;
      }
      turn.commit(std::move(next));
      rebuilt_ += repaired;
    });
  }
}

void Upkeep::seal_and_grow(Context context) {
  if (!store_.is_read_only()) seal_frozen(context);
  wake(slow_);
  context.threads = 1;
  grow_wanted_indexes(context);
}

void Upkeep::grow_wanted_indexes(const Context& context) {
  const SnapshotPtr state = store_.snapshot();
  for (const SegmentPtr& segment : state->segments) {
    // The other lane is about to give it a whole index.
    if (segment->is_sealed() && !store_.is_read_only()) continue;
    for (std::size_t column = 0; column < segment->indexes.size(); ++column) {
      IndexSlot* slot = segment->indexes[column].get();
      if (slot == nullptr || !slot->is_wanted || slot->is_whole) continue;
      const VectorField& field = *state->layout->vectors(column);
      const Cells& cells = (*segment->table)[column];
      if (slot->covered == 0) {
        slot->vectors = field.build(cells, *segment->dead, context);
      } else if (slot->covered < segment->rows()) {
        field.extend(*slot->vectors, cells, slot->covered, *segment->dead, context);
      }
      slot->covered = std::max(slot->covered.load(), segment->rows());
      slot->is_wanted = false;
    }
  }
}

void Upkeep::index_and_merge(const Context& context) {
  if (store_.is_read_only()) {
    build_indexes(Scope::damaged, context);
    return;
  }
  for (;;) {
    const Lock lock = wait_for(merging_, context);
    merge_unindexed(context);
    build_indexes(Scope::lasting, context);
    const SnapshotPtr state = store_.snapshot();
    const std::optional<Run> run = next_merge(*state);
    if (!run) return;
    store_.check_takes_changes();
    compact(store_, *state, {*run}, context);
  }
}

Upkeep::Lock Upkeep::take_over_merging(const Context& context) {
  return wait_for(merging_, context, &slow_);
}

void Upkeep::flush(const Context& context) {
  seal_everything(context);
  // Asking first keeps frequent small flushes from starving a long merge.
  const SnapshotPtr sealed = store_.snapshot();
  if (!runs_to_index(*sealed, first_unflushed_).empty()) {
    const Lock lock = take_over_merging(context);
    merge_unindexed(context);
  }
  first_unflushed_ = sealed->next_doc_id;
  build_indexes(Scope::all, context);
  wake(slow_);
}

void Upkeep::optimize(const Context& context) {
  const Lock lock = take_over_merging(context);
  seal_everything(context);
  const SnapshotPtr state = store_.snapshot();
  compact(store_, *state, runs_to_optimize(*state), context);
  first_unflushed_ = state->next_doc_id;
  build_indexes(Scope::all, context);
}

}  // namespace nearmost
