#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "disk/node_lists.h"
#include "graph/graph.h"
#include "store/row_table.h"

// A graph too large for memory is linked in shards, each a run of lists. A shard also hosts the
// rows of other shards whose second nearest list is one of its own. Its rows link to these guests,
// and the guests' own links come from their home shard, so nothing has to be merged.
namespace nearmost {

class ShardPlan {
 public:
  // As few as keep each near `most_rows`, guests included. `choices` has each row's two nearest
  // lists, and is needed only if there are more rows than that.
  ShardPlan(const NodeLists& lists, std::span<const std::uint32_t> choices, std::size_t most_rows);

  std::size_t count() const { return first_lists_.size() - 1; }
  // Takes count() too, for the end.
  std::size_t first_list(std::size_t shard) const { return first_lists_[shard]; }
  std::uint32_t of_list(std::size_t list) const { return shard_of_list_[list]; }

 private:
  void cut(const NodeLists& lists, std::size_t count);
  std::size_t largest(std::span<const std::uint32_t> choices) const;

  std::vector<std::size_t> first_lists_;
  std::vector<std::uint32_t> shard_of_list_;
};

// The graph over one shard's rows, in which near rows have near indexes.
class ShardLinks {
 public:
  ShardLinks(const StoredRows& rows, const GraphShape& shape, Job& job);

  // About the most memory that a row takes meanwhile, itself included.
  static std::size_t bytes_per_row(const Codec& codec, const GraphShape& shape);

  // The index of the row that one links to. Unused places hold the row itself or a copy of it.
  std::uint32_t link_of(std::size_t row, std::size_t place) const {
    // A copy has no links of its own, and lies beside its original.
    const Node node = graph_.numbering.node_of(originals_[row]);
    return graph_.numbering.position_of(graph_.layers.front().links_of(node)[place]);
  }

 private:
  std::vector<std::uint32_t> originals_;
  Graph graph_;
};

}  // namespace nearmost
