#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/node_scorer.h"
#include "io/column.h"
#include "io/container.h"

namespace nearmost {

inline constexpr std::uint32_t kNoTwin = UINT32_MAX;
inline constexpr std::size_t kMostLevels = 15;

// HNSW and Vamana differ only in these.
struct GraphShape {
  std::size_t degree = 0;        // links a node on level 0
  std::size_t upper_degree = 0;  // links above it; 0 for a graph of one level
  std::size_t build_width = 0;
  float alpha = 1;
};

// The links of one level. A node's unused places hold the node itself.
struct Layer {
  Column links;
  // Its nodes are those numbered below this, and then the ones added after the bulk build.
  std::size_t prefix = 0;
  std::vector<Node> late;

  std::size_t degree() const { return links.row_bytes() / sizeof(Node); }
  std::size_t slot_of(Node node) const {
    if (node < prefix) return node;
    return std::min<std::size_t>(prefix + (std::ranges::lower_bound(late, node) - late.begin()),
                                 links.size() - 1);
  }
  void prefetch_links(Node node) const {
    prefetch(links.contiguous() + slot_of(node) * links.row_bytes(), links.row_bytes());
  }
  Nodes links_of(Node node) const {
    return {reinterpret_cast<const Node*>(links.row(slot_of(node))), degree()};
  }
};

// Maps between a row's position and its node. The rows of the bulk build are renumbered, higher
// levels first and neighbours together; a later row's node is its position.
class Numbering {
 public:
  Numbering() = default;
  explicit Numbering(std::vector<std::uint32_t> position_of_node);
  Numbering(const Container& container, std::size_t count);

  void save(ContainerContents& contents) const;
  void preload(Job& job) const;

  std::size_t renumbered() const { return positions_.size(); }
  std::uint32_t position_of(Node node) const { return look_up(positions_, node); }
  Node node_of(std::uint32_t position) const { return look_up(nodes_, position); }
  void prefetch_position(Node node) const {
    prefetch(positions_.contiguous() + 4 * std::size_t{node});
  }

 private:
  static std::uint32_t look_up(const Column& map, std::uint32_t index) {
    if (index >= map.size()) return index;
    return std::min<std::uint32_t>(map.at<std::uint32_t>(index), map.size() - 1);
  }

  Column positions_;
  Column nodes_;
};

// An immutable graph over the first linked() rows of an index. Exact copies of a row, its twins,
// have no links: they hang on it in a chain, so that they cannot fill a beam or trap a walk.
struct Graph {
  Numbering numbering;
  std::vector<Layer> layers;  // level 0 first
  // A walk starts from the best of the nodes numbered below this.
  std::size_t entries = 0;
  std::vector<Node> late_entries;  // and of these, which were added after the bulk build
  Column next_twins;               // by position; empty if no row has a twin

  Graph() = default;
  // `rows` is the number of rows in the index.
  Graph(const Container& container, const GraphShape& shape, std::size_t rows);

  void save(ContainerContents& contents) const;
  void preload(Job& job) const;

  std::size_t linked() const { return layers.empty() ? 0 : layers.front().prefix; }
  // What a walk can touch.
  std::size_t bytes() const;

  // Calls visit(position) for the twins of a row that has links, until it returns false.
  template <class Visit>
  void for_each_twin(std::uint32_t position, const Visit& visit) const {
    for (std::size_t left = next_twins.size(); left > 0 && position < next_twins.size(); --left) {
      position = next_twins.at<std::uint32_t>(position);
      if (position >= next_twins.size() || !visit(position)) return;
    }
  }
};

}  // namespace nearmost
