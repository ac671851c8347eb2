#include "scan/table_part.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scratch.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

using simd::kTableRows;

// A stretch's floors stay in the first-level cache.
constexpr std::size_t kStretchBlocks = 64;

}  // namespace

struct TablePart::Workspace {
  Binding binding;
  std::vector<std::uint32_t> eligible;
  alignas(kCacheLine) std::array<float, kStretchBlocks * kTableRows> floors;
  std::array<std::uint32_t, kStretchBlocks * kTableRows> selected;
};

TablePart::TablePart(RowRun run, std::size_t rows, std::size_t columns, simd::Lookup lookup,
                     std::span<const float> centre)
    : rows_(rows),
      dimension_(centre.size()),
      blocks_{nullptr, ceil_div(rows, kTableRows), columns, lookup},
      memory_(centre_bytes() + blocks_.count * blocks_.stride()),
      run_(std::move(run)) {
  std::ranges::copy(centre, memory_.as<float>().begin());
  blocks_.data = block_memory();
}

void TablePart::prefetch_start() const {
  prefetch(&run_, sizeof run_);
  prefetch(memory_.data(), std::min<std::size_t>(centre_bytes() + 512, 1536));
}

void TablePart::scan(QueryStates queries, const ScanFilter& filter) const {
  const Scratch<Workspace> work;
  if (filter.narrow) {
    work->eligible.clear();
    for (std::uint32_t row = 0; row < rows_; ++row) {
      if (run_.passes(filter.rows, row)) work->eligible.push_back(row);
    }
    if (work->eligible.empty()) return;
  }
  prefetch(blocks_.data, 3584);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    QueryState& state = *queries[i];
    if (i + 2 < queries.size()) prefetch(queries[i + 2], sizeof(QueryState));
    if (i + 1 < queries.size()) prefetch(queries[i + 1]->query.prepared, 512);
    bind(state.query, work->binding);
    if (filter.narrow) {
      score_all(state, work->eligible, work->binding);
      continue;
    }
    for (std::size_t first = 0; first < blocks_.count; first += kStretchBlocks) {
      const std::size_t count = std::min(kStretchBlocks, blocks_.count - first);
      simd::floors_of(blocks_.slice(first, count), work->binding.lookups, work->floors.data());
      sift(state, first * kTableRows, std::span(work->floors).first(count * kTableRows),
           filter.rows, *work);
    }
  }
}

void TablePart::score_all(QueryState& state, std::span<const std::uint32_t> rows,
                          Binding& binding) const {
  std::array<float, kMostScoredAtOnce> no_floors;
  no_floors.fill(-kInfinity);
  for (std::size_t first = 0; first < rows.size(); first += kMostScoredAtOnce) {
    offer(state, rows.subspan(first, std::min(kMostScoredAtOnce, rows.size() - first)),
          no_floors.data(), binding);
  }
  state.stats.rows_scanned += rows.size();
}

void TablePart::sift(QueryState& state, std::size_t first_row, std::span<float> floors,
                     const RowFilter& filter, Workspace& work) const {
  const std::size_t rows = std::min(floors.size(), rows_ - first_row);
  std::ranges::fill(floors.subspan(rows), kInfinity);
  state.stats.rows_scanned += rows;

  float settled = -kInfinity;  // rows with floors up to this have been dealt with
  const auto take_up_to = [&](float limit) {
    const std::size_t selected = simd::select_between(floors, settled, limit, work.selected.data());
    settled = std::max(settled, limit);
    std::array<std::uint32_t, kMostScoredAtOnce> group;
    std::array<float, kMostScoredAtOnce> group_floors;
    for (std::size_t next = 0; next < selected;) {
      std::size_t count = 0;
      for (; next < selected && count < group.size(); ++next) {
        group[count] = first_row + work.selected[next];
        group_floors[count] = floors[work.selected[next]];
        count += static_cast<std::size_t>(group_floors[count] <= state.best.threshold() &&
                                          run_.passes(filter, group[count]));
      }
      offer(state, std::span(group).first(count), group_floors.data(), work.binding);
    }
  };

  // Without a threshold nothing can be ruled out, so begin with the lowest floors.
  for (std::size_t wanted = 2 * (state.best.k() - state.best.size());
       state.best.threshold() == kInfinity && wanted < rows; wanted *= 4) {
    take_up_to(simd::cutoff_for(floors, wanted));
  }
  take_up_to(std::min(state.best.threshold(), FLT_MAX));
}

void TablePart::offer(QueryState& state, std::span<const std::uint32_t> rows, const float* floors,
                      Binding& binding) const {
  std::array<float, kMostScoredAtOnce> distances;
  score(binding, rows, distances.data());
  state.stats.rows_scored += rows.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!std::isfinite(distances[i])) {
      reject("a distance overflows a 32-bit float: scale the vectors down");
    }
    if (distances[i] > state.best.threshold()) continue;
    const Hit hit = run_.hit(rows[i], distances[i]);
    if (floors[i] <= hit.distance) {
      state.best.offer(hit);
    } else {
      state.doubted.push_back({hit, floors[i]});
    }
  }
}

}  // namespace nearmost
