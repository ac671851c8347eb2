#include "collection/compaction.h"

#include <algorithm>

#include "collection/segment_files.h"

namespace nearmost {
namespace {

// A segment is gathered and indexed in memory, so this bounds what a compaction needs.
constexpr std::size_t kMostSegmentBytes = std::size_t{2} << 30;
constexpr std::size_t kLeastSegmentsToMerge = 4;

// The most documents that a rewritten segment takes.
std::size_t capacity_of(const Snapshot& state) {
  std::size_t rows = 1;
  std::size_t bytes = 0;
  for (std::size_t position = 0; position < state.sealed_count(); ++position) {
    rows += state.segments[position]->rows();
    bytes += state.segments[position]->table->bytes();
  }
  return std::min<std::size_t>(state.layout->schema().max_docs_per_segment,
                               ceil_div(kMostSegmentBytes, bytes / rows + 1));
}

std::span<const SegmentPtr> segments_of(const Snapshot& state, Run run) {
  return std::span(state.segments).subspan(run.begin, run.end - run.begin);
}

// A scan gains nothing from a merge, so plain flat fields don't count.
bool awaits_vector_index(const Layout& layout, const Segment& segment) {
  for (std::size_t column = 0; column < layout.size(); ++column) {
    if (layout.vectors(column) != nullptr && segment.lacks_index(column) &&
        !segment.indexes[column]->is_damaged && !layout.is_plain_flat(column)) {
      return true;
    }
  }
  return false;
}

Table gather(const Snapshot& state, std::span<const Place> places, Job& job) {
  constexpr std::size_t kRowsBetweenChecks = 4096;
  job.begin("merging", state.layout->size());
  std::vector<Cells> columns;
  for (std::size_t column = 0; column < state.layout->size(); ++column) {
    CellsBuilder cells(state.layout->format(column).width(), places.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (i % kRowsBetweenChecks == 0) job.check();
      cells.add(state.table_at(places[i])[column], row_at(places[i]));
    }
    columns.push_back(cells.finish());
    job.advance(1);
  }
  std::vector<std::uint64_t> doc_ids;
  doc_ids.reserve(places.size());
  for (const Place place : places) doc_ids.push_back(state.table_at(place).doc_id(row_at(place)));
  return {std::move(columns), std::move(doc_ids)};
}

std::vector<std::shared_ptr<Segment>> rewrite(Store& store, Store::Drafts& drafts,
                                              const Snapshot& state, Run run,
                                              const Context& context) {
  std::vector<Place> live;
  for (std::size_t position = run.begin; position < run.end; ++position) {
    state.segments[position]->live_rows().for_each(
        [&](std::size_t row) { live.push_back(place_of(position, row)); });
  }
  Job job(context);
  std::vector<std::shared_ptr<Segment>> made;
  const std::size_t capacity = capacity_of(state);
  for (std::size_t first = 0; first < live.size(); first += capacity) {
    const auto places = std::span(live).subspan(first, std::min(capacity, live.size() - first));
    Segment& segment = *made.emplace_back(std::make_shared<Segment>());
    segment.number = drafts.add(FileKind::docs);
    segment.table = SegmentFiles(store.folder(), state)
                        .save_table(segment.number, gather(state, places, job), job);
    segment.add_slots(*state.layout);
    for (std::size_t column = 0; column < segment.indexes.size(); ++column) {
      if (!segment.lacks_index(column)) continue;
      segment.indexes[column] = make_index(store, drafts, state, segment, column, context);
    }
  }
  return made;
}

// Swaps the segments in, and carries over the deletions that came while they were made.
void replace(Snapshot& next, std::span<const SegmentPtr> old,
             const std::vector<std::shared_ptr<Segment>>& made) {
  const auto first = next.segments.begin() + *next.position_of(old.front()->number);
  std::vector<std::uint64_t> killed;
  for (std::size_t i = 0; i < old.size(); ++i) {
    Bits since = *first[i]->dead;
    since.subtract(*old[i]->dead);
    since.for_each([&](std::size_t row) { killed.push_back(old[i]->table->doc_id(row)); });
  }
  for (const auto& segment : made) segment->add_slots(*next.layout);
  next.segments.insert(next.segments.erase(first, first + std::ssize(old)), made.begin(),
                       made.end());
  next.kill(std::move(killed));
}

}  // namespace

bool is_worth_rewriting(const Segment& segment) {
  return segment.is_sealed() && 3 * segment.dead_count >= segment.rows();
}

std::optional<Run> next_merge(const Snapshot& state) {
  const std::size_t sealed = state.sealed_count();
  const std::size_t capacity = capacity_of(state);
  // A merge at least doubles the segment that a document is in, so each is copied O(log n) times.
  for (std::size_t begin = 0; begin < sealed; ++begin) {
    std::optional<Run> longest;
    std::size_t total = 0;
    std::size_t largest = 0;
    for (std::size_t end = begin + 1; end <= sealed; ++end) {
      const std::size_t live = state.segments[end - 1]->live_count();
      total += live;
      largest = std::max(largest, live);
      if (total > capacity) break;
      if (end - begin >= kLeastSegmentsToMerge && 2 * largest <= total) longest = Run{begin, end};
    }
    if (longest) return longest;
  }
  for (std::size_t position = 0; position < sealed; ++position) {
    if (is_worth_rewriting(*state.segments[position])) return Run{position, position + 1};
  }
  return std::nullopt;
}

std::vector<Run> runs_to_index(const Snapshot& state, std::uint64_t first_unflushed) {
  const std::size_t capacity = capacity_of(state);
  std::vector<Run> runs;
  for (std::size_t end = state.sealed_count(); end > 1;) {
    std::size_t begin = end;
    std::size_t total = 0;
    std::size_t unindexed = 0;
    for (; begin > 0; --begin) {
      const Segment& segment = *state.segments[begin - 1];
      total += segment.live_count();
      if (total > capacity) break;
      if (awaits_vector_index(*state.layout, segment)) {
        unindexed += segment.live_count();
      } else if (segment.table->doc_id(0) < first_unflushed || 2 * total >= 5 * unindexed) {
        break;  // So this builds less than 2.5 times what had to be built anyway.
      }
    }
    if (end - begin > 1) runs.push_back({begin, end});
    end = std::min(begin, end - 1);
  }
  return runs;
}

std::vector<Run> runs_to_optimize(const Snapshot& state) {
  const std::size_t sealed = state.sealed_count();
  const std::size_t capacity = capacity_of(state);
  const auto is_done = [&](std::size_t position) {
    const Segment& segment = *state.segments[position];
    return segment.dead_count == 0 && segment.rows() >= capacity;
  };
  std::vector<Run> runs;
  for (std::size_t begin = 0; begin < sealed; ++begin) {
    std::size_t end = begin;
    std::size_t live = 0;
    std::size_t dead = 0;
    for (; end < sealed && !is_done(end); ++end) {
      live += state.segments[end]->live_count();
      dead += state.segments[end]->dead_count;
    }
    if (dead != 0 || ceil_div(live, capacity) < end - begin) runs.push_back({begin, end});
    begin = end;
  }
  return runs;
}

std::shared_ptr<IndexSlot> make_index(Store& store, Store::Drafts& drafts, const Snapshot& state,
                                      const Segment& segment, std::size_t column,
                                      const Context& context) {
  const SegmentFiles files(store.folder(), state);
  std::shared_ptr<IndexSlot> built = files.build_index(segment, column, context);
  if (store.is_read_only()) return built;
  const FileKind kind = built->vectors ? FileKind::index : FileKind::invert;
  built = files.save_index(segment, column, *built, drafts.add(kind), context);
  if (built->vectors && store.is_searched()) built->vectors->optimize_for_search(context);
  return built;
}

void compact(Store& store, const Snapshot& state, const std::vector<Run>& runs,
             const Context& context) {
  if (runs.empty()) return;
  Store::Drafts drafts(store);
  std::vector<std::vector<std::shared_ptr<Segment>>> made;
  made.reserve(runs.size());
  for (const Run run : runs) made.push_back(rewrite(store, drafts, state, run, context));
  store.exclusively([&](Store::Turn& turn) {
    Snapshot next = turn.head();
    for (std::size_t i = 0; i < runs.size(); ++i) {
      replace(next, segments_of(state, runs[i]), made[i]);
    }
    turn.commit(std::move(next));
  });
}

}  // namespace nearmost
