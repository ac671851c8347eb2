#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"

// Scanning rounded rows in blocks of 32. A block holds its codes, then its BlockFactors. Codes come
// in groups of 8 dimensions. With 4 bits, each row has 4 bytes of a group: dimensions 0-3 in the
// low nibbles and 4-7 in the high ones. Fine codes take a byte each, and a group holds dimensions
// 0-3 of every row and then 4-7. One broadcast query word serves every row, and no sum crosses
// lanes.
namespace nearmost::simd {

inline constexpr std::size_t kBlockRows = 32;
// Holds four bytes of every row.
inline constexpr std::size_t kPlaneBytes = 4 * kBlockRows;
inline constexpr int kGreatestQueryCode = 63;
inline constexpr std::size_t kQueriesPerPass = 4;

constexpr int greatest_code(bool is_fine) { return is_fine ? 63 : 15; }
constexpr std::size_t group_bytes(bool is_fine) { return (is_fine ? 2 : 1) * kPlaneBytes; }

// A row stands for low + code * step.
struct BlockFactors {
  std::array<float, kBlockRows> step;
  std::array<float, kBlockRows> low;
  std::array<float, kBlockRows> norm;
  std::array<float, kBlockRows> error;
};

struct RoundedBlocks {
  const std::byte* data = nullptr;
  std::size_t count = 0;
  std::size_t groups = 0;
  bool is_fine = false;

  static constexpr std::size_t groups_for(std::size_t dimension) { return ceil_div(dimension, 8); }
  std::size_t code_bytes() const { return groups * group_bytes(is_fine); }
  std::size_t stride() const { return code_bytes() + sizeof(BlockFactors); }
  const BlockFactors& factors(std::size_t block) const {
    return *reinterpret_cast<const BlockFactors*>(data + block * stride() + code_bytes());
  }
  RoundedBlocks slice(std::size_t first, std::size_t blocks) const {
    return {data + first * stride(), blocks, groups, is_fine};
  }
};

// estimate = base + norm_weight * norm + dot_weight * (step * <codes, row's codes> + low *
// code_sum)
struct RoundedQuery {
  const std::int8_t* codes = nullptr;
  float code_sum = 0;
  float base = 0;
  float norm_weight = 0;
  float dot_weight = 0;
};

// Writes [queries][blocks.count * 32] estimates, for 1 to kQueriesPerPass queries.
void estimate_rows(const RoundedBlocks& blocks, std::span<const RoundedQuery> queries, float* out);

// A row is ruled out if its estimate exceeds limit + error * (linear + error * quadratic).
struct Cut {
  float limit = 0;
  float linear = 0;
  float quadratic = 0;
};

// Writes the numbers of the rows that are not ruled out, and returns how many there are.
std::size_t select_rows(const RoundedBlocks& blocks, const float* estimates, const Cut& cut,
                        std::uint32_t* out);

}  // namespace nearmost::simd
