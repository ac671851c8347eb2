#pragma once

#include <cstddef>
#include <memory>

#include "graph/graph_search.h"
#include "sparse/rarity.h"

namespace nearmost {

// A graph over a table of sparse rows, with its default width. Immutable.
class SparseGraph {
 public:
  static std::shared_ptr<const SparseGraph> build(const SparseTable& table, const GraphShape& shape,
                                                  Job& job);
  static std::shared_ptr<const SparseGraph> open(const SparseTable& table, const GraphShape& shape,
                                                 const Container& container);

  SparseGraph(Graph graph, const SparseTable& table, std::size_t default_width);

  // For a table that has grown.
  std::shared_ptr<const SparseGraph> covering(const SparseTable& table, const GraphShape& shape,
                                              Job& job) const;
  const Graph& graph() const { return search_.graph(); }
  std::size_t default_width() const { return default_width_; }
  void search(SparseVector query, QueryState& state, const WalkOptions& walk,
              const RowFilter& filter) const;

 private:
  void calibrate(const Rarity& rarity, Job& job);

  GraphSearch search_;
  StoredVectors vectors_;
  std::size_t default_width_;
};

}  // namespace nearmost
