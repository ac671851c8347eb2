#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Codes that stand for y[i] = sign * (magnitude + 1/2), in a dimension that is a multiple of 64.
//
// The signs come first: bit i % 8 of byte i / 8 is set where y[i] is positive. Then each 64
// dimensions have `bits` rows of 8 bytes. Byte j of those rows, read downwards, is a little-endian
// bit string of the magnitudes of dimensions j, j + 8, ..., j + 56.
namespace nearmost::simd {

inline constexpr std::size_t kMostMagnitudeBits = 8;

// The low `bits` bits of each of eight bytes.
constexpr std::uint64_t low_bits(std::size_t bits) {
  return 0x0101010101010101 * ((std::uint64_t{1} << bits) - 1);
}

// <vector, y> for each code.
void signed_dots(std::span<const float> vector, std::span<const std::byte* const> codes,
                 std::size_t bits, float* out);

// <values, y> with magnitudes of zero, and with the real ones.
struct Alignment {
  float of_signs = 0;
  float of_code = 0;
};

// Writes the sign bits, and a byte of min(floor(scale * |value|), greatest) for each value.
Alignment split_signs(std::span<const float> values, float scale, float greatest, std::byte* signs,
                      std::uint8_t* magnitudes);

// Packs a byte for each magnitude into the rows described above, and back.
void pack_magnitudes(std::span<const std::uint8_t> magnitudes, std::size_t bits, std::byte* rows);
void unpack_magnitudes(const std::byte* rows, std::size_t bits, std::span<std::uint8_t> magnitudes);

}  // namespace nearmost::simd
