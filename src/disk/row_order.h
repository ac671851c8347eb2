#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "nearmost/rows.h"

namespace nearmost {

// The rows' indexes, so ordered that each run of `group` holds near neighbours, and any longer run
// rows from one region.
std::vector<std::uint32_t> order_by_nearness(Rows rows, std::size_t group);

}  // namespace nearmost
