#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/fail.h"

namespace nearmost {

static_assert(std::endian::native == std::endian::little, "files are mapped as little-endian");
static_assert(sizeof(std::size_t) == 8, "file offsets are held in size_t");

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr std::size_t ceil_div(std::size_t value, std::size_t divisor) {
  return value / divisor + (value % divisor == 0 ? 0 : 1);
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

// For sizes that come from a caller.
inline std::uint64_t checked_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) reject("a size of {} x {} exceeds 64 bits", a, b);
  return product;
}

inline std::uint64_t checked_sum(std::uint64_t a, std::uint64_t b) {
  std::uint64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) reject("a size of {} + {} exceeds 64 bits", a, b);
  return sum;
}

}  // namespace nearmost
