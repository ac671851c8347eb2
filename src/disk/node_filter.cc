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
  std::uint32_t mask = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Node node = block * kBlockNodes + i;
    const auto position =
        std::min<std::uint32_t>(graph_.positions.at<std::uint32_t>(node), graph_.rows() - 1);
    const std::int64_t id = graph_.ids.size() == 0 ? position : graph_.ids.at<std::int64_t>(node);
    mask |= static_cast<std::uint32_t>(filter_.allows(id, position)) << i;
  }
  return mask;
}

}  // namespace nearmost
