#include "graph/pruner.h"

#include <algorithm>

namespace nearmost {

Nodes Pruner::choose(std::span<const Neighbour> candidates, std::size_t most, float alpha,
                     NodeScorer& scorer) {
  count_ = candidates.size();
  at_least(nodes_, count_);
  at_least(distances_, count_);
  at_least(to_chosen_, count_);
  at_least(scores_, count_ + simd::kScoreSlack);
  for (std::size_t i = 0; i < count_; ++i) {
    nodes_[i] = candidates[i].node();
    distances_[i] = candidates[i].distance();
    to_chosen_[i] = kInfinity;
  }
  chosen_.clear();
  for (const bool strict : {true, false}) {
    for (std::size_t i = 0; i < count_ && chosen_.size() < most;) {
      if (strict && to_chosen_[i] < distances_[i]) {
        ++i;
        continue;
      }
      chosen_.push_back(nodes_[i]);
      if (chosen_.size() < most) pass_over_near(nodes_[i], i, alpha, scorer);
    }
  }
  return chosen_;
}

// Drops the chosen candidate, which is at `first`, and the later ones that it rules out.
void Pruner::pass_over_near(Node chosen, std::size_t first, float alpha, NodeScorer& scorer) {
  const std::size_t later = count_ - first - 1;
  Node* const nodes = &nodes_[first];
  float* const distances = &distances_[first];
  float* const to_chosen = &to_chosen_[first];
  const float* const scores = scores_.data();
  scorer.aim_at_node(chosen);
  scorer.score({nodes + 1, later}, scores_.data());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < later; ++i) {
    const float distance = distances[i + 1];
    nodes[kept] = nodes[i + 1];
    distances[kept] = distance;
    to_chosen[kept] = std::min(to_chosen[i + 1], scores[i]);
    kept += static_cast<std::size_t>(!(alpha * scores[i] < distance));
  }
  count_ = first + kept;
}

}  // namespace nearmost
