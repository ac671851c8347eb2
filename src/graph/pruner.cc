#include "graph/pruner.h"

#include <bit>

#include "simd/pruning.h"

namespace nearmost {
namespace {

template <class Visit>
void for_each_bit(std::span<const std::uint32_t> words, std::size_t first, const Visit& visit) {
  for (std::size_t word = first; word < words.size(); ++word) {
    for (std::uint32_t left = words[word]; left != 0; left &= left - 1) {
      visit(32 * word + std::countr_zero(left));
    }
  }
}

}  // namespace

Nodes Pruner::choose(const Candidates& candidates, std::size_t most, float alpha,
                     NodeScorer& scorer) {
  const Nodes nodes = candidates.nodes();
  open_.assign(ceil_div(nodes.size(), 32), ~0U);
  if (nodes.size() % 32 != 0) open_.back() >>= 32 - nodes.size() % 32;
  diverse_ = open_;
  at_least(to_chosen_, 32 * open_.size());
  is_tiled_ = scorer.tile(nodes, tiled_);
  chosen_.clear();
  for (const std::vector<std::uint32_t>* pool : {&diverse_, &open_}) {
    for (std::size_t word = 0; word < open_.size(); ++word) {
      while ((*pool)[word] != 0) {
        const std::size_t chosen = 32 * word + std::countr_zero((*pool)[word]);
        chosen_.push_back(nodes[chosen]);
        if (chosen_.size() == most) return chosen_;
        pass_over_near(candidates, chosen, alpha, scorer);
      }
    }
  }
  return chosen_;
}

// Closes the chosen candidate, and the later ones that it rules out.
void Pruner::pass_over_near(const Candidates& candidates, std::size_t chosen, float alpha,
                            NodeScorer& scorer) {
  const std::size_t word = chosen / 32;
  const std::uint32_t bit = 1U << (chosen % 32);
  const std::uint32_t earlier = open_[word] & (bit - 1);
  open_[word] &= ~(bit | earlier);
  const std::span<std::uint32_t> later = std::span(open_).subspan(word);
  if (is_tiled_) {
    tiled_.score(candidates.nodes()[chosen], word, later.data(), &to_chosen_[32 * word]);
  } else {
    scorer.aim_at_node(candidates.nodes()[chosen]);
    score_open(candidates.nodes(), word, scorer);
  }
  diverse_[word] &= ~bit;
  simd::pass_over(&to_chosen_[32 * word], candidates.distances() + 32 * word, alpha, later,
                  &diverse_[word]);
  open_[word] |= earlier;
}

void Pruner::score_open(Nodes nodes, std::size_t first_word, NodeScorer& scorer) {
  nodes_.clear();
  for_each_bit(open_, first_word, [&](std::size_t i) { nodes_.push_back(nodes[i]); });
  const float* score = at_least(scores_, nodes_.size() + simd::kScoreSlack);
  scorer.score(nodes_, scores_.data());
  for_each_bit(open_, first_word, [&](std::size_t i) { to_chosen_[i] = *score++; });
}

}  // namespace nearmost
