#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nearmost::simd {

// Whether every magnitude is below `limit`. NaN is not.
bool all_below(std::span<const float> values, float limit);

// sums += factor * values
void add_scaled(const float* values, float factor, std::span<float> sums);

// A value that at least `count` of `values` don't exceed, and few more. Their number must be a
// multiple of 32, of which at least `count` are finite and the rest +infinity.
float cutoff_for(std::span<const float> values, std::size_t count);

// The Walsh-Hadamard transform times `factor`, in place. The length is a power of two.
void hadamard(std::span<float> values, float factor);

// Widens stored values. The half floats must be finite.
void widen_halves(const std::byte* halves, std::span<float> out);
// out = offsets + (low + code * step), for signed bytes, or for unsigned nibbles whose byte j holds
// elements j and j + size / 2.
void decode_bytes(const std::byte* codes, float low, float step, const float* offsets,
                  std::span<float> out);
void decode_nibbles(const std::byte* codes, float low, float step, const float* offsets,
                    std::span<float> out);

}  // namespace nearmost::simd
