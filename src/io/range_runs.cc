#include "io/range_runs.h"

#include <algorithm>

namespace nearmost {

void RangeRun::scatter(std::span<const std::byte> bytes) const {
  for (const auto& [offset, buffer] : members) {
    std::ranges::copy(bytes.subspan(offset - extent.offset, buffer.size()), buffer.begin());
  }
}

std::vector<RangeRun> join_ranges(std::span<ReadRange> ranges, std::uint64_t gap,
                                  std::uint64_t longest) {
  if (!std::ranges::is_sorted(ranges, {}, &ReadRange::offset)) {
    std::ranges::sort(ranges, {}, &ReadRange::offset);
  }
  std::vector<RangeRun> runs;
  for (const ReadRange& range : ranges) {
    if (!runs.empty()) {
      auto& [extent, members] = runs.back();
      const std::uint64_t start = range.offset - extent.offset;
      const std::uint64_t joined = std::max(extent.size, start + range.buffer.size());
      if (start <= extent.size + gap && joined <= longest) {
        extent.size = joined;
        members = {members.data(), members.size() + 1};
        continue;
      }
    }
    runs.push_back({{range.offset, range.buffer.size()}, {&range, 1}});
  }
  return runs;
}

}  // namespace nearmost
