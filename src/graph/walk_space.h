#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "graph/graph.h"
#include "graph/walk_codec.h"
#include "store/row_table.h"

namespace nearmost {

// Decodes a row, and under cosine scales it to unit length.
void read_for_walk(const StoredRows& rows, std::size_t position, float* vector);

// Dense rows as a graph sees them, by node. Immutable, and cheap to copy.
struct WalkSpace {
  StoredRows rows;
  Numbering numbering;
  // Null if no codes rank these rows well enough, and the walk scores the rows themselves.
  std::shared_ptr<const WalkCodec> codec;
  Column codes{};
  Column squared_norms{};  // only under inner_product and mips_l2

  static WalkSpace open(const Container& container, StoredRows rows, Numbering numbering);
  // With codes for the rows of `all` that have none yet, whose nodes are their positions.
  WalkSpace covering(StoredRows all, Job& job) const;
  // The same with these numbers, from one that is numbered by position.
  WalkSpace renumbered(const Numbering& numbers, Job& job) const;
  void save(ContainerContents& contents) const;
  void preload(Job& job) const;
  // What a walk can touch.
  std::size_t bytes() const;
  // Empty if there are no codes.
  simd::NodeRecords records() const;
  // Whether the distances between nodes are plain L2, but for a common factor.
  bool links_by_l2() const;
};

// Graphs are built on squared L2. Under inner_product it is divided by a power of both lengths,
// which draws the long vectors, the likely results, into a well-linked core. mips_l2 follows from
// L2 and the norms.
class WalkScorer final : public NodeScorer {
 public:
  // `links_by_l2` is the space's, and matters only to distances from a node.
  void bind(const WalkSpace& space, bool links_by_l2 = true);
  // Binds a scorer for each query and aims it there. Distances are then estimates of the metric's
  // own.
  static void aim_all(const WalkSpace& space, QueryStates queries, std::span<WalkScorer> scorers);

  void aim_at_node(Node node) override;
  void prefetch(Nodes nodes, std::size_t lines) const override;
  simd::NodeFetch fetch_by_number(std::size_t lines) const override;
  void score(Nodes nodes, float* distances) override;
  bool tile(Nodes nodes, TiledNodes& tiled) const override;

 private:
  void aim_at(const Query& query, const float* projected, float squared_norm);
  void check_codes(Nodes nodes) const;
  void score_rows(Nodes nodes, float* distances);
  void apply_norms(Nodes nodes, float* distances) const;

  const WalkSpace* space_ = nullptr;
  simd::NodeRecords records_;
  simd::NodeQuery code_query_;
  Scorer row_scorer_;
  Query row_query_;
  bool links_by_l2_ = true;
  bool uses_norms_ = false;
  float own_norm_ = 0;
  std::vector<std::int8_t> weights_;
  std::vector<float> vector_;
  std::vector<const std::byte*> pointers_;
};

}  // namespace nearmost
