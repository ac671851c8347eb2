#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/beam.h"
#include "graph/graph.h"

namespace nearmost {

struct WalkOptions {
  // How many of the best nodes are expanded, and how many are kept.
  std::size_t width = 1;
  std::size_t capacity = 1;
  // The level to search. Those above it are descended greedily.
  std::size_t level = 0;
  // Starts at node 0 of that level itself, for when the levels above are not ready.
  bool from_first_node = false;
  // A node to pass over, as if it were not in the graph.
  std::optional<Node> excluded{};
  // No result depends on these.
  std::size_t prefetch_nodes = SIZE_MAX;
  std::size_t prefetch_lines = 0;
};

// The one beam search. It keeps its buffers between walks; one thread uses it at a time.
class Walker {
 public:
  void walk(const Graph& graph, NodeScorer& scorer, const WalkOptions& options);

  // Scores nodes without following links. Call beam().reset() or walk() before, and beam().sort()
  // after.
  void scan(NodeScorer& scorer, Nodes nodes);
  void scan_range(NodeScorer& scorer, Node begin, Node end);

  Beam& beam() { return beam_; }
  // Since the last call.
  std::size_t take_nodes_scored() { return std::exchange(nodes_scored_, 0); }

 private:
  void forget_visits(std::size_t nodes);
  void enter(const Graph& graph, NodeScorer& scorer, const WalkOptions& options);
  void search_layer(const Layer& layer, NodeScorer& scorer, std::size_t width,
                    const WalkOptions& options);
  Nodes unvisited(Nodes links, Node* out);
  void admit(Nodes nodes, NodeScorer& scorer, const Layer& layer, std::size_t width);

  Beam beam_;
  // A node has been visited if its mark is the current one, so most walks clear nothing.
  std::vector<std::uint8_t> marks_;
  std::uint8_t mark_ = 0;
  Node last_node_ = 0;
  std::vector<Node> fresh_;
  std::vector<float> distances_;
  std::vector<std::uint32_t> admitted_;
  std::size_t nodes_scored_ = 0;
};

}  // namespace nearmost
