#include "graph/contest.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace nearmost {

void Contest::begin(const simd::NodeRecords& records, Nodes targets, std::size_t slots) {
  turn_ = ceil_div(slots, simd::kTileNodes);
  slots = turn_ * simd::kTileNodes;
  const std::size_t bytes = 8 * slots + 2 * records.record_bytes;
  if (memory_.size() < targets.size() * bytes) memory_ = Buffer(targets.size() * bytes);
  targets_.clear();
  std::byte* next = memory_.data();
  for (const Node target : targets) {
    auto* scores = reinterpret_cast<float*>(next);
    auto* weights = reinterpret_cast<std::int8_t*>(next + 8 * slots);
    std::fill_n(scores, slots, kInfinity);
    targets_.push_back({simd::query_of_node(records, target, weights), scores,
                        reinterpret_cast<Node*>(next + 4 * slots)});
    next += bytes;
  }
}

void Contest::run(const simd::NodeTiles& tiles, std::size_t first,
                  std::span<const std::uint32_t> indexes) {
  shown_.clear();
  for (const std::uint32_t index : indexes) shown_.push_back(&targets_[index]);
  simd::compete_for_slots(tiles, first, turn_, shown_);
}

// In runs that stay in the first cache while all the targets pass.
void Contest::run_all(const simd::NodeTiles& tiles) {
  shown_.clear();
  for (const simd::Slots& target : targets_) shown_.push_back(&target);
  const std::size_t step = 1 + (std::size_t{24} << 10) / tiles.stride();
  for (std::size_t first = 0; first < tiles.count; first += step) {
    simd::compete_for_slots(tiles.slice(first, std::min(step, tiles.count - first)), first, turn_,
                            shown_);
  }
}

std::pair<std::span<Node>, std::span<float>> Contest::winners(std::size_t index,
                                                              std::optional<Node> except) {
  float* const scores = targets_[index].scores;
  Node* const nodes = targets_[index].nodes;
  const Node other = except.value_or(UINT32_MAX);
  std::size_t count = 0;
  for (std::size_t i = 0; i < turn_ * simd::kTileNodes; ++i) {
    const float score = scores[i];
    const Node node = nodes[i];
    scores[count] = score;
    nodes[count] = node;
    count += static_cast<std::size_t>(score < kInfinity && node != other);
  }
  return {{nodes, count}, {scores, count}};
}

}  // namespace nearmost
