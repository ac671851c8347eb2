#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/graph.h"
#include "sparse/product.h"
#include "sparse/rarity.h"

// Sparse rows as the graph code sees them. Both classes borrow what they are given.
namespace nearmost {

// A walk reads the stored rows themselves, so its distances from a query are exact.
class SparseScorer final : public NodeScorer {
 public:
  // With `rarity` it aims at nodes, and without it at queries.
  void bind(const StoredVectors& vectors, const Numbering& numbering, const Rarity* rarity);
  void aim_at(SparseVector query) { target_.assign(query); }
  float distance_to(std::uint32_t position);

  void aim_at_node(Node node) override;
  void prefetch(Nodes nodes, std::size_t lines) const override;
  void score(Nodes nodes, float* distances) override;

 private:
  VectorReader rows_;
  const Numbering* numbering_ = nullptr;
  const Rarity* rarity_ = nullptr;
  HashedVector target_;
  SparseBuffer weighted_;
};

class SparseIdentity final : public RowIdentity {
 public:
  explicit SparseIdentity(const StoredVectors& vectors) : rows_(vectors) {}

  std::uint64_t fingerprint(std::uint32_t position) const override;
  bool same(std::uint32_t position, std::uint32_t other) const override;

 private:
  VectorReader rows_;
};

}  // namespace nearmost
