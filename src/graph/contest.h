#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/node_scorer.h"

namespace nearmost {

// Keeps, for each of many targets, most of the nearest nodes among the tiles that it is shown. It
// keeps its buffers between uses.
class Contest {
 public:
  // Each target gets at least this many slots.
  void begin(const simd::NodeRecords& records, Nodes targets, std::size_t slots);

  // Shows the tiles to the targets at these indexes. Tiles that are numbered in a run from `first`
  // compete with each other the least.
  void run(const simd::NodeTiles& tiles, std::size_t first, std::span<const std::uint32_t> indexes);
  void run_all(const simd::NodeTiles& tiles);

  // In no order. Call it once for each target, at the end.
  std::pair<std::span<Node>, std::span<float>> winners(std::size_t index,
                                                       std::optional<Node> except = {});

 private:
  std::size_t turn_ = 0;
  Buffer memory_;
  std::vector<simd::Slots> targets_;
  std::vector<const simd::Slots*> shown_;
};

}  // namespace nearmost
