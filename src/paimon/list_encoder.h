#pragma once

#include <cstddef>

#include "ivf/list_spool.h"

namespace nearmost::paimon {

// The rows that lie side by side in an SQ or RQ list.
inline constexpr std::size_t kBlockRows = 32;

// Rounds halves up, which is away from zero for every level that is kept. The constant is the float
// just below 0.5.
inline int round_level(float level) { return static_cast<int>(level + 0x1.fffffep-2F); }

// Hands a list's rows, at unit length under cosine, to several threads a block at a time. `first`
// is the place in the list of the block's first row.
void for_each_block(const ListSpool& spool, std::size_t list, Metric metric, Job& job,
                    FunctionRef<void(std::size_t first, Rows block)> encode);

}  // namespace nearmost::paimon
