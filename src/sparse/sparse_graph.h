#pragma once

#include <cstddef>
#include <memory>

#include "graph/graph_search.h"
#include "sparse/rarity.h"
#include "sparse/shortlists.h"
#include "sparse/sparse_scorer.h"

namespace nearmost {

// A graph over a table of sparse rows, with its shortlists. Immutable.
class SparseGraph {
 public:
  static std::shared_ptr<const SparseGraph> build(const SparseTable& table, const GraphShape& shape,
                                                  Job& job);
  static std::shared_ptr<const SparseGraph> open(const SparseTable& table, const GraphShape& shape,
                                                 const Container& container);

  SparseGraph(Graph graph, Shortlists shortlists, const SparseTable& table);

  // For a table that has grown.
  std::shared_ptr<const SparseGraph> covering(const SparseTable& table, const GraphShape& shape,
                                              Job& job) const;
  void save(ContainerContents& contents) const;
  void preload(Job& job) const;

  void search(SparseVector query, QueryState& state, const WalkOptions& walk,
              const RowFilter& filter) const;

 private:
  const Graph& graph() const { return search_.graph(); }
  void offer_shortlisted(SparseVector query, SparseScorer& scorer, QueryState& state,
                         const WalkOptions& walk, const RowFilter& filter) const;

  GraphSearch search_;
  Shortlists shortlists_;
  StoredVectors vectors_;
  IdTable ids_;
};

}  // namespace nearmost
