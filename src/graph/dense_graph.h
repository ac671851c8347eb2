#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "graph/graph_search.h"
#include "graph/probes.h"
#include "graph/walk_space.h"

namespace nearmost {

// A graph over a table of dense rows, with its codes. Immutable.
class DenseGraph {
 public:
  static std::shared_ptr<const DenseGraph> build(const RowTable& table, const GraphShape& shape,
                                                 Job& job);
  static std::shared_ptr<const DenseGraph> open(const RowTable& table, const GraphShape& shape,
                                                const Container& container);

  DenseGraph(Graph graph, WalkSpace space, const IdTable& ids, std::uint64_t growth_in_thousandths);

  // For a table that has grown.
  std::shared_ptr<const DenseGraph> covering(const RowTable& table, const GraphShape& shape,
                                             Job& job) const;
  void save(ContainerContents& contents) const;
  void describe(OptionMap& details) const;
  // Loads what a walk reads, which leaves out the rows.
  void preload(Job& job) const;

  // Queries that come together share the cost of reading the axes.
  static constexpr std::size_t kQueriesTogether = 8;
  // For at most that many.
  void search(QueryStates queries, WalkOptions walk, const RowFilter& filter,
              bool scores_all) const;

 private:
  GraphSearch search_;
  WalkSpace space_;
  std::uint64_t growth_in_thousandths_;  // see WalkOptions::growth
};

}  // namespace nearmost
