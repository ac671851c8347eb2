#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/job.h"
#include "graph/pruner.h"
#include "graph/walker.h"

namespace nearmost {

struct alignas(kCacheLine) Worker {
  std::unique_ptr<NodeScorer> scorer;
  Walker walker;
  Pruner pruner;
  std::vector<Node> nodes;
  std::vector<float> distances;
  Candidates candidates;
};

using Workers = std::vector<Worker>;

// Inserts nodes into one level, in batches. Each node of a batch searches the level as it stood
// before the batch, and back links are merged in a fixed order. So there are no locks, and the
// number of threads makes no difference.
class LayerBuilder {
 public:
  // Gives the level fresh links for all its nodes, holding those that it had.
  LayerBuilder(Graph& graph, std::size_t level, const GraphShape& shape, Workers& workers,
               Job& job);

  // Reorders `nodes`.
  void insert(std::span<Node> nodes, bool from_first_node, std::size_t width);
  // Level 0 only: gives all these nodes their links at once, from what `scan` finds. Only
  // `sample`, which is part of them, has been inserted.
  void link_together(Nodes nodes, Nodes sample, NearScan scan);
  // Level 0 only: links in whatever node 0 cannot reach, twins apart.
  void connect_all();

 private:
  std::span<Node> links_of(Node node) const {
    return links_.subspan(layer_.slot_of(node) * degree_, degree_);
  }
  void set_links(Node node, Nodes links) const;
  void walk_to(Node node, bool from_first_node, std::size_t width, Worker& worker) const;
  void link_near(Nodes nodes, NearScan scan);
  void link_back(Nodes nodes);
  void add_back_links(Nodes batch);
  void add_links(Node node, Nodes more, std::size_t most, Worker& worker) const;
  void gather(Node node, Nodes more, Worker& worker) const;
  void choose_links(Node node, Nodes nodes, std::size_t most, Worker& worker) const;
  void attach(Node orphan, const std::vector<bool>& reached);

  const Graph& graph_;
  Layer& layer_;
  std::size_t level_;
  const GraphShape& shape_;
  std::size_t degree_;
  Workers& workers_;
  Job& job_;
  std::span<Node> links_;
  std::size_t inserted_ = 0;
};

}  // namespace nearmost
