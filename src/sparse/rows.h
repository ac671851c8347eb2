#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/arithmetic.h"
#include "base/job.h"
#include "nearmost/sparse.h"

// Sparse vectors as a caller gives them.
namespace nearmost {

// One borrowed vector.
struct SparseVector {
  std::span<const std::uint32_t> coordinates;
  std::span<const float> values;

  std::size_t size() const { return coordinates.size(); }
};

inline SparseVector row_of(const SparseRows& rows, std::size_t row) {
  const std::size_t size = rows.offsets[row + 1] - rows.offsets[row];
  return {rows.coordinates.subspan(rows.offsets[row], size),
          rows.values.subspan(rows.offsets[row], size)};
}

// The entries of all the rows, back to back.
inline SparseVector entries_of(const SparseRows& rows) {
  if (rows.offsets.empty()) return {};
  const std::size_t size = rows.offsets.back() - rows.offsets.front();
  return {rows.coordinates.subspan(rows.offsets.front(), size),
          rows.values.subspan(rows.offsets.front(), size)};
}

// The top bits of this are a coordinate's place in a hash table.
constexpr std::uint32_t scatter(std::uint32_t coordinate) { return coordinate * 0x9E3779B1U; }

// Sparse rows that own their memory.
struct SparseBuffer {
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint32_t> coordinates;
  std::vector<float> values;

  SparseRows rows() const { return {offsets, coordinates, values}; }
  // The offsets must start with a 0.
  void append(SparseVector row) {
    coordinates.insert(coordinates.end(), row.coordinates.begin(), row.coordinates.end());
    values.insert(values.end(), row.values.begin(), row.values.end());
    offsets.push_back(values.size());
  }
};

// Returns the rows with ascending coordinates: themselves if they are so already, or else a copy in
// `storage`. Rejects a bad layout, a row that is too long, a repeated coordinate, and a magnitude
// that is not below `limit`. The error names the first bad row, as `noun` and its number.
SparseRows check_and_sort(const SparseRows& rows, std::string_view noun, SparseBuffer& storage,
                          Job& job, float limit = kInfinity);

}  // namespace nearmost
