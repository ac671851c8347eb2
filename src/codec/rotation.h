#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nearmost {

// A random rotation in O(d log d): four rounds of sign flips, a Hadamard transform and, where the
// dimension is no power of two, a Kac step. It spreads a vector's energy over all dimensions.
class Rotation {
 public:
  static constexpr std::size_t kRounds = 4;

  static std::size_t sign_bytes(std::size_t dimension) { return kRounds * ((dimension + 7) / 8); }
  static Rotation from_seed(std::size_t dimension, std::uint64_t seed);
  // Bit i % 8 of a round's byte i / 8 flips element i.
  Rotation(std::size_t dimension, std::vector<std::uint8_t> sign_bits);

  const std::vector<std::uint8_t>& sign_bits() const { return sign_bits_; }
  void apply(std::span<float> vector) const;

 private:
  std::vector<std::uint8_t> sign_bits_;
  std::vector<float> signs_;  // [round][dimension]
};

}  // namespace nearmost
