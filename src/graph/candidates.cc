#include "graph/candidates.h"

#include <algorithm>
#include <array>

#include "simd/pruning.h"

namespace nearmost {

void Candidates::resize(std::size_t count) {
  count_ = count;
  at_least(nodes_, count);
  at_least(distances_, count + 31);
}

void Candidates::assign(std::span<const Neighbour> sorted) {
  resize(sorted.size());
  std::ranges::transform(sorted, nodes_.begin(), &Neighbour::node);
  std::ranges::transform(sorted, distances_.begin(), &Neighbour::distance);
}

void Candidates::sort(Nodes nodes, const float* distances) {
  if (nodes.size() > simd::kMostToRank) {
    std::vector<Neighbour> all(nodes.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {distances[i], nodes[i]};
    std::sort(all.begin(), all.end());
    assign(all);
    return;
  }
  resize(nodes.size());
  std::array<std::uint32_t, simd::kMostToRank> places;
  simd::rank_few({distances, nodes.size()}, places.data());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes_[places[i]] = nodes[i];
    distances_[places[i]] = distances[i];
  }
}

}  // namespace nearmost
