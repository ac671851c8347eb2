#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "disk/marks.h"
#include "disk/node_filter.h"
#include "graph/beam.h"

namespace nearmost {

// The best eligible nodes that one query has met, by their estimates. It reads nothing from disk.
// Codes are scored a block at a time, so meeting a node meets those numbered beside it too.
class Frontier {
 public:
  struct Sizes {
    std::size_t results = 0;
    std::size_t capacity = 0;
    std::size_t first_rows = 0;  // about how many to meet in the lists nearest the query
  };

  void aim(const DiskGraph& graph, const NodeFilter& filter, const Query& query);
  // Starts afresh, and then holds as many nodes as there are to be results, unless fewer are
  // eligible.
  void start(const Sizes& sizes, Job& job);

  // Whether no eligible node is left to meet.
  bool has_met_all() const { return has_met_all_; }
  void meet(Node node) {
    blocks_.add(std::min<std::size_t>(node / kBlockNodes, graph_->lists->blocks() - 1));
  }
  const Beam& best() {
    estimate_new_blocks();
    return beam_;
  }
  std::size_t nodes_estimated() const { return nodes_estimated_; }

 private:
  void meet_nearest_lists(Job& job);
  void estimate_new_blocks();
  void rule_out(std::uint32_t eligible, float* distances);

  const DiskGraph* graph_ = nullptr;
  const NodeFilter* filter_ = nullptr;
  Sizes sizes_;
  Guide::Aim aim_;
  Beam beam_;
  Marks blocks_;
  std::size_t blocks_settled_ = 0;
  std::size_t blocks_estimated_ = 0;  // those of them that have an eligible node
  std::size_t nodes_estimated_ = 0;
  float last_estimate_ = 0;
  std::size_t repeats_ = 0;  // of it, in a row
  bool has_met_all_ = false;
  std::vector<std::uint32_t> nearest_lists_;
};

}  // namespace nearmost
