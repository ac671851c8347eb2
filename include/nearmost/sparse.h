#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nearmost {

// The most entries that one sparse vector may have.
inline constexpr std::size_t kMostSparseEntries = 16'384;

// Borrowed sparse vectors in CSR layout. Row i is the entries from offsets[i] up to offsets[i + 1].
// Within a row, coordinates may come in any order, but not twice.
struct SparseRows {
  std::span<const std::uint64_t> offsets;
  std::span<const std::uint32_t> coordinates;
  std::span<const float> values;

  std::size_t count() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  SparseRows slice(std::size_t first, std::size_t rows) const {
    return {offsets.subspan(first, rows + 1), coordinates, values};
  }
};

}  // namespace nearmost
