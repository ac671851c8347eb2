#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/input.h"

namespace nearmost {

// Neighbouring ranges that one request can serve.
struct RangeRun {
  Extent extent;
  std::span<const ReadRange> members;

  // Fills the members from the bytes of `extent`.
  void scatter(std::span<const std::byte> bytes) const;
};

// A gap this short takes no more bytes than the headers of another request would.
inline constexpr std::uint64_t kFreeGap = 1024;

// Sorts the ranges by offset, and joins those at most `gap` apart into runs of up to `longest`
// bytes. The runs point into `ranges`.
std::vector<RangeRun> join_ranges(std::span<ReadRange> ranges, std::uint64_t gap,
                                  std::uint64_t longest);

}  // namespace nearmost
