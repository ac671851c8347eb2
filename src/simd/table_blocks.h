#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Scanning codes by looking them up in a query's byte tables, 32 rows to a shuffle. A block holds
// columns of 32 code bytes, then columns of 32 FP32 factors.
namespace nearmost::simd {

inline constexpr std::size_t kTableRows = 32;

enum class Lookup : std::uint8_t {
  signs,    // a byte is 8 sign bits, with a table for each 4; factors add, scale and error
  nibbles,  // a byte is two codes, each with 16 entries; factor add
  bytes,    // a byte is one code, with 256 entries; factor add
};

// Code bytes are ordered so that their sums come out in row order. Factors are in row order.
constexpr std::size_t place_in_column(std::size_t row) { return 4 * (row % 8) + row / 8; }

struct TableBlocks {
  const std::byte* data = nullptr;
  std::size_t count = 0;
  std::size_t columns = 0;
  Lookup lookup = Lookup::signs;

  std::size_t stride() const {
    return kTableRows * (columns + (lookup == Lookup::signs ? 3 : 1) * sizeof(float));
  }
  // The offset of a row's first code byte. The others follow at steps of kTableRows.
  std::size_t code_offset(std::size_t row) const {
    return row / kTableRows * stride() + place_in_column(row % kTableRows);
  }
  std::size_t factor_offset(std::size_t row, std::size_t factor) const {
    return row / kTableRows * stride() + kTableRows * columns +
           (factor * kTableRows + row % kTableRows) * sizeof(float);
  }
  TableBlocks slice(std::size_t first, std::size_t blocks) const {
    return {data + first * stride(), blocks, columns, lookup};
  }
};

// A sum of table entries stands for offset + step * sum.
struct TableScale {
  float step = 0;
  float offset = 0;
};

// floor = base + add + scale * (offset + step * sum) - error * spread, where a block without those
// factors has scale 1 and error 0.
struct TableQuery {
  const std::uint8_t* tables = nullptr;
  TableScale scale;
  float base = 0;
  float spread = 0;
};

// Writes blocks.count * 32 finite floors. One that overflows becomes the lowest float.
void floors_of(const TableBlocks& blocks, const TableQuery& query, float* out);

// Writes the places of the values in (above, at_most], and returns how many there are. The number
// of values is a multiple of 32, and `out` has room for as many.
std::size_t select_between(std::span<const float> values, float above, float at_most,
                           std::uint32_t* out);

// Keeps the entries of two tables within a byte.
inline constexpr int kGreatestSignWeight = 31;

// Makes the 4 * weights.size() table bytes for Lookup::signs, and returns the sum of the weights'
// magnitudes. A row's entries add up to half of that, plus <weights, its signs as +-1/2>.
std::int32_t make_sign_tables(std::span<const std::int8_t> weights, std::uint8_t* tables);

// Rounds FP32 tables of `width` entries (16 or 256) down to the byte tables of that Lookup.
TableScale make_code_tables(std::span<const float> entries, std::size_t width,
                            std::uint8_t* tables);

}  // namespace nearmost::simd
