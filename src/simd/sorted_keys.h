#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <span>

// A sorted array of (distance, node) pairs. Each is one double, since every vector unit can
// compare those: the distance to six digits, with the node and a flag in its low half.
namespace nearmost::simd {

// Negative keys order backwards, so their nodes are inverted to keep ties ascending.
inline std::uint32_t node_mask(std::uint64_t key_bits) {
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(key_bits) >> 63) >> 1;
}

// Added to a distance, so that its key is not subnormal, whatever the node's bits are.
inline constexpr double kLeastKey = 1e-300;

inline double key_of(float distance, std::uint32_t node) {
  const double ordinary = std::max(-FLT_MAX, std::min(FLT_MAX, distance)) + kLeastKey;
  const auto bits = std::bit_cast<std::uint64_t>(ordinary);
  return std::bit_cast<double>(bits >> 32 << 32 | (node ^ node_mask(bits)) << 1);
}

inline std::uint32_t node_of(double key) {
  const auto bits = std::bit_cast<std::uint64_t>(key);
  return (static_cast<std::uint32_t>(bits) >> 1) ^ node_mask(bits);
}

// How many places past its capacity an array of keys must have.
inline constexpr std::size_t kKeySlack = 128;

struct SortedKeys {
  double* keys = nullptr;
  double* spare = nullptr;  // as long as `keys`, with which it may be swapped
  std::size_t size = 0;
  std::size_t capacity = 0;
  std::size_t cursor = 0;  // lowered to the place of each new key
};

// Inserts the nodes whose distances are below `bar`, dropping the greatest keys when it is full.
void insert_keys(SortedKeys& sorted, std::span<const std::uint32_t> nodes, const float* distances,
                 float bar);

// Flags the least keys that lack the flag, among the first `width` and up to `last`, and writes
// their nodes. Returns how many they are.
std::size_t take_keys(SortedKeys& sorted, std::size_t width, double last,
                      std::span<std::uint32_t> nodes);

}  // namespace nearmost::simd
