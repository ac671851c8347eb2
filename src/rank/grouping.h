#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/function_ref.h"
#include "nearmost/search.h"
#include "rank/top_k.h"

namespace nearmost {

using PositionTest = FunctionRef<bool(std::uint32_t)>;
// Returns the k best rows among those wanted, best first.
using RankedSearch = FunctionRef<std::vector<Hit>(std::size_t k, const PositionTest& wanted)>;

enum class GroupFill : std::uint8_t {
  every_group,    // go on until each group is full or has no more rows
  enough_groups,  // stop once there are enough groups
};

// Searches in rounds, each of which passes over the rows already taken and the groups that are
// full, so that a crowded group cannot hide the others.
std::vector<Group> collect_groups(const GroupOptions& options, GroupFill fill, RankedSearch search);

}  // namespace nearmost
