#include "disk/node_filter.h"

#include "scan/part.h"

namespace nearmost {

NodeFilter::NodeFilter(const DiskGraph& graph, const RowFilter& filter, Job& job)
    : graph_(graph), filter_(filter) {
  if (!filter.active()) return;
  graph.positions.preload(job);
  graph.ids.preload(job);
  if (filter.positions != nullptr || !ScanFilter(filter, graph.rows()).narrow) return;
  narrow_ = std::static_pointer_cast<const Narrow>(filter.ids->memo(graph.identity, [&] {
    auto narrow = std::make_shared<Narrow>();
    for (std::uint32_t block = 0; block < graph.lists->blocks(); ++block) {
      if (narrow->masks.emplace_back(test(block)) != 0) narrow->blocks.push_back(block);
    }
    return narrow;
  }));
}

std::uint32_t NodeFilter::test(std::size_t block) const {
  const std::size_t count = graph_.lists->rows_in_block(block);
  if (!filter_.active()) return UINT32_MAX >> (kBlockNodes - count);
  const std::byte* positions =
      graph_.positions.contiguous() + block * kBlockNodes * sizeof(std::uint32_t);
  const std::byte* ids = graph_.ids.size() == 0
                             ? nullptr
                             : graph_.ids.contiguous() + block * kBlockNodes * sizeof(std::int64_t);
  const auto last = static_cast<std::uint32_t>(graph_.rows() - 1);
  return bits_where(count, [&, filter = filter_](std::size_t i) {
    const std::uint32_t position =
        std::min(load<std::uint32_t>(positions + i * sizeof(std::uint32_t)), last);
    return filter.allows(
        ids == nullptr ? position : load<std::int64_t>(ids + i * sizeof(std::int64_t)), position);
  });
}

}  // namespace nearmost
