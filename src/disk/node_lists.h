#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/node_scorer.h"
#include "simd/table_blocks.h"

namespace nearmost {

inline constexpr std::size_t kBlockNodes = simd::kTableRows;

// How a disk graph numbers its rows: list by list, each list starting on a new block of nodes. The
// numbers left over in a list's last block stand for no row.
class NodeLists {
 public:
  explicit NodeLists(std::vector<std::uint32_t> sizes);

  const std::vector<std::uint32_t>& sizes() const { return sizes_; }
  std::size_t count() const { return sizes_.size(); }
  std::size_t rows() const { return rows_; }
  std::size_t blocks() const { return list_of_block_.size(); }
  std::size_t nodes() const { return blocks() * kBlockNodes; }

  // Both take count() too, for the end.
  std::uint32_t first_block(std::size_t list) const { return first_blocks_[list]; }
  Node first_node(std::size_t list) const { return first_blocks_[list] * kBlockNodes; }
  Node end_node(std::size_t list) const { return first_node(list) + sizes_[list]; }
  std::uint32_t list_of_block(std::size_t block) const { return list_of_block_[block]; }
  std::size_t rows_in_block(std::size_t block) const {
    return std::min(kBlockNodes, end_node(list_of_block(block)) - block * kBlockNodes);
  }

  // Where each list starts, and the last ends, when cut into whole groups of this many rows.
  std::vector<std::uint32_t> starts_in_groups_of(std::size_t rows) const;

 private:
  std::vector<std::uint32_t> sizes_;
  std::size_t rows_;
  std::vector<std::uint32_t> first_blocks_;
  std::vector<std::uint32_t> list_of_block_;
};

}  // namespace nearmost
