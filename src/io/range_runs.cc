#include "io/range_runs.h"

#include <algorithm>
#include <numeric>

namespace nearmost {

std::vector<RangeRun> join_ranges(std::span<const Extent> by_offset, std::uint64_t gap,
                                  std::uint64_t longest) {
  std::vector<RangeRun> runs;
  for (std::size_t i = 0; i < by_offset.size(); ++i) {
    if (!runs.empty()) {
      RangeRun& last = runs.back();
      const std::uint64_t start = by_offset[i].offset - last.extent.offset;
      const std::uint64_t joined = std::max(last.extent.size, start + by_offset[i].size);
      if (start <= last.extent.size + gap && joined <= longest) {
        last.extent.size = joined;
        ++last.end;
        continue;
      }
    }
    runs.push_back({by_offset[i], i, i + 1});
  }
  return runs;
}

Fetched fetch_joined(const Input& input, std::span<const Extent> extents) {
  std::vector<std::size_t> order(extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return extents[i].offset; });
  std::vector<Extent> sorted(extents.size());
  std::ranges::transform(order, sorted.begin(), [&](std::size_t i) { return extents[i]; });

  const std::vector<RangeRun> runs = join_ranges(sorted, kFreeGap, kMostBytesPerRead);
  std::vector<Extent> joined(runs.size());
  std::ranges::transform(runs, joined.begin(), &RangeRun::extent);
  const Fetched whole = input.fetch(joined);

  Fetched fetched{std::vector<SharedBytes>(extents.size()), whole.rounds};
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (std::size_t i = runs[run].begin; i < runs[run].end; ++i) {
      fetched.extents[order[i]] =
          whole.extents[run].slice(sorted[i].offset - joined[run].offset, sorted[i].size);
    }
  }
  return fetched;
}

}  // namespace nearmost
