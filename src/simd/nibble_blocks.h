#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"

// Scanning 4-bit codes in blocks of 32 rows. A block holds its codes, then its BlockFactors. Codes
// come in groups of 8 dimensions, in which each row has 4 bytes: dimensions 0-3 in the low nibbles
// and 4-7 in the high ones. One broadcast query word then serves every row, and no sum crosses
// lanes.
namespace nearmost::simd {

inline constexpr std::size_t kBlockRows = 32;
inline constexpr std::size_t kGroupBytes = 4 * kBlockRows;
// Keeps the 16-bit sums of 64 dimensions from overflowing.
inline constexpr int kGreatestQueryCode = 63;
inline constexpr std::size_t kQueriesPerPass = 4;

// A row stands for low + code * step.
struct BlockFactors {
  std::array<float, kBlockRows> step;
  std::array<float, kBlockRows> low;
  std::array<float, kBlockRows> norm;
  std::array<float, kBlockRows> error;
};

struct NibbleBlocks {
  const std::byte* data = nullptr;
  std::size_t count = 0;
  std::size_t groups = 0;

  static constexpr std::size_t groups_for(std::size_t dimension) { return ceil_div(dimension, 8); }
  std::size_t stride() const { return groups * kGroupBytes + sizeof(BlockFactors); }
  const BlockFactors& factors(std::size_t block) const {
    return *reinterpret_cast<const BlockFactors*>(data + block * stride() + groups * kGroupBytes);
  }
  NibbleBlocks slice(std::size_t first, std::size_t blocks) const {
    return {data + first * stride(), blocks, groups};
  }
};

// estimate = base + norm_weight * norm + dot_weight * (step * <codes, row's codes> + low *
// code_sum)
struct NibbleQuery {
  const std::int8_t* codes = nullptr;
  float code_sum = 0;
  float base = 0;
  float norm_weight = 0;
  float dot_weight = 0;
};

// Writes [queries][blocks.count * 32] estimates, for 1 to kQueriesPerPass queries.
void estimate_rows(const NibbleBlocks& blocks, std::span<const NibbleQuery> queries, float* out);

// A row is ruled out if its estimate exceeds limit + error * (linear + error * quadratic).
struct Cut {
  float limit = 0;
  float linear = 0;
  float quadratic = 0;
};

// Writes the numbers of the rows that are not ruled out, and returns how many there are.
std::size_t select_rows(const NibbleBlocks& blocks, const float* estimates, const Cut& cut,
                        std::uint32_t* out);

}  // namespace nearmost::simd
