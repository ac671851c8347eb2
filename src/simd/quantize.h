#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"

// Turning one vector into small integers. Work arrays are padded_size() long, so that no loop needs
// a tail.
namespace nearmost::simd {

constexpr std::size_t padded_size(std::size_t dimension) { return round_up(dimension, 16); }

struct Spread {
  float least = 0;     // at most 0
  float greatest = 0;  // at least 0
  float squared_norm = 0;
};

// residual = scale * vector - centre, then zeros. `vector` may lie at any address, or be
// `residual`.
Spread subtract_centre(const void* vector, float scale, std::span<const float> centre,
                       float* residual);

// Sums over the decoded values, low + code * step.
struct Rounding {
  float squared_norm = 0;
  float squared_error = 0;
  float code_sum = 0;
};

struct Levels {
  float low = 0;   // what code 0 stands for
  float step = 0;  // 0 gives every value code 0
  float least_code = 0;
  float greatest_code = 0;
};

// Rounds each value to its nearest level. The padding gets code 0 and counts in no sum.
Rounding round_to_levels(const float* values, std::size_t dimension, const Levels& levels,
                         std::int8_t* codes);

}  // namespace nearmost::simd
