#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/input.h"

namespace nearmost {

// Neighbouring extents that one request can serve: those numbered from `begin` to before `end`.
struct RangeRun {
  Extent extent;
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A gap this short takes no more bytes than the headers of another request would.
inline constexpr std::uint64_t kFreeGap = 1024;

// Joins extents that are at most `gap` apart into runs of up to `longest` bytes.
std::vector<RangeRun> join_ranges(std::span<const Extent> by_offset, std::uint64_t gap,
                                  std::uint64_t longest);

// As Input::fetch, with one range for each run. Its extents share their memory.
Fetched fetch_joined(const Input& input, std::span<const Extent> extents);

}  // namespace nearmost
