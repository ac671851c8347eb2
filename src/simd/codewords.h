#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nearmost::simd {

// Short vectors are compared this many at a time, one in each lane.
inline constexpr std::size_t kPointsPerBlock = 32;

// For a [size][32] block of points, writes the number of each one's nearest codeword (the lowest,
// on a tie) and its squared distance. There are 1 to 256 codewords, as [codewords][size].
void nearest_codewords(const float* block, std::size_t size, std::span<const float> codewords,
                       std::uint8_t* codes, float* distances);

// out = offsets + code * steps, for unsigned bytes.
void decode_with_steps(const std::byte* codes, const float* offsets, const float* steps,
                       std::span<float> out);

}  // namespace nearmost::simd
