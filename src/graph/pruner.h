#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graph/beam.h"

namespace nearmost {

// The one pruning rule: candidate c of node p is passed over if a chosen neighbour s has
// alpha * d(s, c) < d(p, c). It keeps its buffers between calls.
class Pruner {
 public:
  // `candidates` are nearest first. Those that pass with alpha = 1 get their places before the
  // rest, so that a larger alpha adds links and never crowds the long ones out.
  Nodes choose(std::span<const Neighbour> candidates, std::size_t most, float alpha,
               NodeScorer& scorer);

 private:
  void pass_over_near(Node chosen, std::size_t first, float alpha, NodeScorer& scorer);

  std::vector<Node> chosen_;
  // The candidates still in the running.
  std::size_t count_ = 0;
  std::vector<Node> nodes_;
  std::vector<float> distances_;
  std::vector<float> to_chosen_;  // the least distance to a chosen neighbour
  std::vector<float> scores_;
};

}  // namespace nearmost
