#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nearmost {

// The positions, in random order, of the rows that stand in for queries when an index of this many
// rows is calibrated. A graph links them last, so that its other links are those it would have had
// without them.
std::vector<std::uint32_t> held_out_positions(std::size_t rows);

}  // namespace nearmost
