#pragma once

#include <cstddef>

namespace nearmost::simd {

// Multiplies bytes and adds the products, in registers alone. Returns how many multiplies it did.
std::size_t multiply_in_registers(std::size_t steps);

}  // namespace nearmost::simd
