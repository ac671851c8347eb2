#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/job.h"
#include "graph/graph.h"

// What is settled before any link is made: twins, levels and node numbers.
namespace nearmost {

// For each position from `first` to `end`, the lowest one in that range that holds the same row.
std::vector<std::uint32_t> find_originals(const RowIdentity& rows, std::size_t first,
                                          std::size_t end, Job& job);

// floor(-ln(u) / ln(upper degree)), for a u that depends only on the position.
std::size_t level_of(std::uint32_t position, const GraphShape& shape);

// A graph with numbers and layers for these rows, and no links yet. Rows of one cell get
// neighbouring numbers; `cells` may be empty.
Graph plan_graph(const GraphShape& shape, std::span<const std::uint32_t> originals,
                 std::span<const std::uint32_t> cells);

}  // namespace nearmost
