#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/beam.h"
#include "graph/graph.h"
#include "graph/visits.h"

namespace nearmost {

struct WalkOptions {
  // How many of the best nodes are expanded, and how many are kept.
  std::size_t width = 1;
  std::size_t capacity = 1;
  // If not 0, distances are taken to grow with rank to this power. A walk then ends early where
  // they grow faster, as they do around an easy query, beyond the `results` that it is after.
  float growth = 0;
  std::size_t results = 1;
  // The level to search. Those above it are descended greedily.
  std::size_t level = 0;
  // Starts at node 0 of that level itself, for when the levels above are not ready.
  bool from_first_node = false;
  // Nodes to pass over, as if they were not in the graph.
  Nodes excluded{};
  // No result depends on these.
  std::size_t prefetch_nodes = SIZE_MAX;
  std::size_t prefetch_lines = 0;
};

// The one beam search. It keeps its buffers between walks; one thread uses it at a time.
class Walker {
 public:
  void walk(const Graph& graph, NodeScorer& scorer, const WalkOptions& options);
  // Goes on from the last walk with wider options, and reads no node from memory again.
  void widen(const Graph& graph, const WalkOptions& options);

  // Scores nodes without following links. Call beam().reset() or walk() before, and beam().sort()
  // after.
  void scan(NodeScorer& scorer, Nodes nodes);
  void scan_range(NodeScorer& scorer, Node begin, Node end);

  Beam& beam() { return beam_; }
  // Since the last call.
  std::size_t take_nodes_scored() { return std::exchange(nodes_scored_, 0); }

 private:
  void adopt(const WalkOptions& options);
  void enter(const Graph& graph);
  void descend(const Layer& layer);
  void search(const Layer& layer, std::size_t hops);
  void stop_early();
  Nodes visit_links(const Layer& layer, Nodes nodes);
  void admit(Nodes nodes);

  // Those of the walk under way.
  NodeScorer* scorer_ = nullptr;
  WalkOptions options_;
  float stop_ratio_ = 0;
  std::size_t excluded_visits_ = 0;  // those that are logged first
  Beam beam_;
  Visits visits_;
  std::vector<float> distances_;
  std::size_t nodes_scored_ = 0;
};

}  // namespace nearmost
