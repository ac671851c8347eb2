#include "graph/tiled_nodes.h"

#include "base/arithmetic.h"

namespace nearmost {

void TiledNodes::fill(const simd::NodeRecords& records, std::span<const std::uint32_t> nodes) {
  records_ = records;
  tiles_ = {nullptr, ceil_div(nodes.size(), simd::kTileNodes), records.record_bytes,
            records.nibbles};
  const std::size_t bytes = tiles_.count * tiles_.stride();
  if (memory_.size() < bytes) memory_ = Buffer(bytes);
  tiles_.data = memory_.data();
  at_least(weights_, 2 * records.record_bytes);
  simd::fill_tiles(records, nodes, tiles_);
}

void TiledNodes::score(std::uint32_t node, std::size_t first, const std::uint32_t* wanted,
                       float* distances) {
  simd::score_tiles(tiles_.slice(first, tiles_.count - first),
                    simd::query_of_node(records_, node, weights_.data()), wanted, distances);
}

}  // namespace nearmost
