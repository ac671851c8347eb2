#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/candidates.h"

namespace nearmost {

// The one pruning rule: candidate c of node p is passed over if a chosen neighbour s has
// alpha * d(s, c) < d(p, c). It keeps its buffers between calls.
class Pruner {
 public:
  // Candidates that pass with alpha = 1 get their places before the rest, so that a larger alpha
  // adds links and never crowds the long ones out.
  Nodes choose(const Candidates& candidates, std::size_t most, float alpha, NodeScorer& scorer);

 private:
  void pass_over_near(const Candidates& candidates, std::size_t chosen, float alpha,
                      NodeScorer& scorer);
  void score_open(Nodes nodes, std::size_t first_word, NodeScorer& scorer);

  std::vector<Node> chosen_;
  // A bit for each candidate that is still in the running, and for each that is so with alpha = 1.
  std::vector<std::uint32_t> open_;
  std::vector<std::uint32_t> diverse_;
  std::vector<float> to_chosen_;
  // Where the scorer can tile them, the candidates' codes; otherwise the open ones and their
  // scores.
  TiledNodes tiled_;
  bool is_tiled_ = false;
  std::vector<Node> nodes_;
  std::vector<float> scores_;
};

}  // namespace nearmost
