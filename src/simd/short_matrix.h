#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// A matrix product in 16-bit integers: half the memory of FP32 and twice its multiply rate, with
// sums that are the same on every CPU.
namespace nearmost::simd {

// A matrix is stored in panels of this many outputs, as [panel][input pair][output][2].
inline constexpr std::size_t kPanelOutputs = 16;

// Rounds factor * value. The results must fit.
void round_to_shorts(std::span<const float> values, float factor, std::int16_t* out);

// vectors is [count][2 * pairs] and out is [count][panels * kPanelOutputs]. The sums must fit.
void multiply_shorts(const std::int16_t* matrix, std::size_t panels, std::size_t pairs,
                     const std::int16_t* vectors, std::size_t count, float* out);

}  // namespace nearmost::simd
