#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/memory.h"
#include "graph/node_scorer.h"
#include "simd/visit_bits.h"

namespace nearmost {

// The nodes that a walk has met: a bit for each, and a log by which they are cleared. Neighbours
// have near numbers, so a walk's bits share a few cache lines.
class Visits {
 public:
  void reset(std::size_t nodes) {
    // A small graph is quicker to clear whole.
    if (words_.size() < 8 * count_) {
      std::ranges::fill(words_, 0);
    } else {
      for (const Node node : logged_since(0)) words_[node / 32] = 0;
    }
    count_ = 0;
    at_least(words_, nodes / 32 + 1);
    last_node_ = nodes - 1;
  }

  std::size_t count() const { return count_; }
  Nodes logged_since(std::size_t count) const { return {log_.data() + count, count_ - count}; }

  // Logs those that are new, and returns them.
  Nodes add(Nodes nodes, const simd::NodeFetch& fetch = {}) {
    const std::size_t before = count_;
    if (log_.size() < before + nodes.size()) log_.resize(2 * (before + nodes.size()));
    count_ += simd::visit_nodes(nodes, last_node_, words_.data(), log_.data() + before, fetch);
    return logged_since(before);
  }

 private:
  std::vector<std::uint32_t> words_;
  std::vector<Node> log_;
  std::size_t count_ = 0;
  Node last_node_ = 0;
};

}  // namespace nearmost
