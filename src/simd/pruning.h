#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The inner loops of pruning a node's candidates, which are few.
namespace nearmost::simd {

inline constexpr std::size_t kMostToRank = 256;

// Writes the place of each distance in ascending order. Those that agree to four digits may keep
// the order that they had.
void rank_few(std::span<const float> distances, std::uint32_t* places);

// Bit i of `open` stands for candidate i. It is cleared where alpha * to_chosen[i] < to_node[i],
// and so is that of `diverse` where this holds with an alpha of 1. The floats come in whole words.
void pass_over(const float* to_chosen, const float* to_node, float alpha,
               std::span<std::uint32_t> open, std::uint32_t* diverse);

}  // namespace nearmost::simd
