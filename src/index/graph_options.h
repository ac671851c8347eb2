#pragma once

#include <cstddef>
#include <string_view>

#include "graph/walker.h"
#include "index/option_reader.h"
#include "nearmost/search.h"

// The options of hnsw and vamana, in the graph's own terms.
namespace nearmost {

// An index of this many rows or fewer has no graph, and is scanned.
inline constexpr std::size_t kMostRowsWithoutGraph = 1000;

inline constexpr std::size_t kDenseBuildWidth = 128;
// Sparse rows are slow to score, and shortlists find what a rougher graph misses.
inline constexpr std::size_t kSparseBuildWidth = 64;

GraphShape read_hnsw_shape(OptionReader& options, std::size_t default_width = kDenseBuildWidth);
GraphShape read_vamana_shape(OptionReader& options);

std::string_view type_of(const GraphShape& shape);
void describe(const GraphShape& shape, OptionMap& details);

// The width must be an Ef, as it is once a recall target has been resolved.
WalkOptions walk_options(const SearchOptions& options, std::size_t k);

}  // namespace nearmost
