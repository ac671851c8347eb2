#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "simd/node_tiles.h"

namespace nearmost {

// Some nodes' codes, laid out to be scored from many other nodes. It keeps its buffers.
class TiledNodes {
 public:
  void fill(const simd::NodeRecords& records, std::span<const std::uint32_t> nodes);
  const simd::NodeTiles& tiles() const { return tiles_; }

  // As simd::score_tiles(), from `node` to the tiles from `first` on.
  void score(std::uint32_t node, std::size_t first, const std::uint32_t* wanted, float* distances);

 private:
  simd::NodeRecords records_;
  simd::NodeTiles tiles_;
  Buffer memory_;
  std::vector<std::int8_t> weights_;
};

}  // namespace nearmost
