#include "graph/held_out.h"

#include <algorithm>

#include "base/random.h"

namespace nearmost {

std::vector<std::uint32_t> held_out_positions(std::size_t rows) {
  const std::size_t count = std::clamp<std::size_t>(rows / 128, 128, 768);
  Random random(rows);
  std::vector<std::uint32_t> positions(count);
  for (std::size_t i = 0; i < count; ++i) positions[i] = random.in_part(i, count, rows);
  random.shuffle(std::span(positions));
  return positions;
}

}  // namespace nearmost
