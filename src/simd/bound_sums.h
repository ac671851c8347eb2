#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Upper bounds of sparse products, as 16-bit sums for a window of rows.
namespace nearmost::simd {

// A window's length is a multiple of this.
inline constexpr std::size_t kBoundBlock = 128;

// What a code adds to its row's sum. Both numbers are below 256, and 0 adds nothing.
constexpr std::uint32_t bound_part(std::uint32_t code, std::uint32_t weight) {
  return (code * weight + 255) >> 8;
}

// A code for every row.
struct CodeColumn {
  const std::uint8_t* codes = nullptr;
  std::uint16_t weight = 0;
};

struct RowBound {
  std::uint32_t row = 0;
  std::uint32_t sum = 0;
};

// sums[i] belongs to row `first` + i. Adds the columns' parts, which must not overflow, lists the
// rows whose sums reach `bar`, and sets all sums to 0. `bar` is at least 1. Returns how many rows
// there are.
std::size_t take_sums_reaching(std::span<std::uint16_t> sums, std::size_t first,
                               std::span<const CodeColumn> columns, std::uint16_t bar,
                               RowBound* reaching);

}  // namespace nearmost::simd
