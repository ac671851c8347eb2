#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace nearmost {

// The least magnitude that rounds to infinity in IEEE binary16.
inline constexpr float kHalfOverflow = 65520;

// Rounds to nearest, ties to even. The magnitude must be below kHalfOverflow.
inline std::uint16_t to_half(float value) {
  const std::uint32_t sign = (std::bit_cast<std::uint32_t>(value) >> 16) & 0x8000;
  const float magnitude = std::abs(value);
  // Floats from 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(magnitude + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  const std::uint32_t rebased = std::bit_cast<std::uint32_t>(magnitude) - ((127 - 15) << 23);
  const std::uint32_t normal = (rebased + 0xFFF + ((rebased >> 13) & 1)) >> 13;
  return static_cast<std::uint16_t>(sign | (magnitude < 0x1p-14F ? subnormal : normal));
}

// Exact. The half float must be finite.
inline float from_half(std::uint16_t half) {
  const std::int32_t magnitude = half & 0x7FFF;
  const float value = magnitude < 0x400
                          ? static_cast<float>(magnitude) * 0x1p-24F
                          : std::bit_cast<float>((magnitude << 13) + ((127 - 15) << 23));
  return (half & 0x8000) == 0 ? value : -value;
}

}  // namespace nearmost
