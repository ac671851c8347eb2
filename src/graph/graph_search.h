#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/walker.h"
#include "scan/part.h"
#include "store/allowed_rows.h"

namespace nearmost {

// Nothing is loaded for this, and a wrong address for an added row does no harm.
[[gnu::always_inline]] inline void prefetch_row(const Column& column, std::size_t position,
                                                std::size_t bytes) {
  if (position < column.size())
    prefetch(column.contiguous() + position * column.row_bytes(), bytes);
}

// One query, as the graph search sees it.
struct GraphQuery {
  // Aimed at the query, and good for every row of the index, linked or not.
  NodeScorer& estimates;
  // Writes the distances to report for the rows at these positions.
  FunctionRef<void(std::span<const std::uint32_t> positions, float* distances)> score;
  QueryState& state;
  // Scores every candidate, not only those whose estimates leave them a chance.
  bool scores_all = false;
};

// Answers queries from a graph: it picks a walk or a scan by cost, then scores the candidates. A
// result is short only if too few rows are eligible. Safe for concurrent use.
class GraphSearch {
 public:
  GraphSearch(Graph graph, IdTable ids);

  const Graph& graph() const { return graph_; }
  // `walk.width` is the search's ef, and `walk.capacity` is chosen here.
  void search(const GraphQuery& query, WalkOptions walk, const RowFilter& filter) const;

 private:
  struct Workspace;
  // How far a query is thought to need to go.
  struct Depth {
    double ef = 0;
    double share = 0;        // of the nodes near it that are eligible
    bool is_uneven = false;  // that share is well below the filter's own
  };

  bool passes(const RowFilter& filter, std::uint32_t position) const {
    return !filter.active() || filter.allows(ids_[position], position);
  }
  void size_walk(const GraphQuery& query, bool is_filtered, const Depth& depth,
                 WalkOptions& walk) const;
  std::size_t keep_eligible(const RowFilter& filter, std::size_t trusted, Workspace& work) const;
  void scan(const GraphQuery& query, std::size_t width, const RowFilter& filter,
            Workspace& work) const;
  void score(const GraphQuery& query, const RowFilter& filter, bool with_twins,
             Workspace& work) const;

  Graph graph_;
  IdTable ids_;
  AllowedRows allowed_;
};

}  // namespace nearmost
