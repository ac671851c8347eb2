#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "graph/tiled_nodes.h"
#include "simd/visit_bits.h"

namespace nearmost {

using Node = std::uint32_t;
using Nodes = std::span<const Node>;

// Distances from one target to a graph's nodes: all that a graph knows of vectors. One thread uses
// it at a time.
class NodeScorer {
 public:
  virtual ~NodeScorer() = default;

  // Distances from a node are those that the graph is built on. They are meant to be symmetric and
  // not negative, whatever the metric.
  virtual void aim_at_node(Node node) = 0;
  // `lines` cache lines of each, or all of each if it is 0.
  virtual void prefetch(Nodes nodes, std::size_t lines) const = 0;
  // The same as addresses, if they follow from a node's number alone.
  virtual simd::NodeFetch fetch_by_number(std::size_t /*lines*/) const { return {}; }
  // `distances` has simd::kScoreSlack places to spare.
  virtual void score(Nodes nodes, float* distances) = 0;
  // Fills `tiled` and returns true, if that gives the same distances between nodes.
  virtual bool tile(Nodes /*nodes*/, TiledNodes& /*tiled*/) const { return false; }
};

// What a build needs to know of the rows to find their exact copies.
class RowIdentity {
 public:
  virtual ~RowIdentity() = default;

  virtual std::uint64_t fingerprint(std::uint32_t position) const = 0;
  virtual bool same(std::uint32_t position, std::uint32_t other) const = 0;
};

}  // namespace nearmost
