#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace nearmost::paimon {

// The random rotation of IVF-RQ files: four rounds of sign flips, Hadamard transforms on runs of 64
// and a permutation. Its rounding is Paimon's, bit for bit. Immutable.
class RqRotation {
 public:
  static constexpr std::size_t kRounds = 4;

  RqRotation(std::size_t dimension, std::uint64_t seed);

  std::size_t padded() const { return rounds_.front().signs.size(); }

  // Rotates [padded()][kWidth] values in place: one vector, or 32 side by side.
  template <std::size_t kWidth>
  void apply(float* values) const;
  void undo(float* vector) const;

 private:
  struct Round {
    std::vector<float> signs;
    std::vector<std::uint32_t> destinations;
  };

  std::array<Round, kRounds> rounds_;
};

}  // namespace nearmost::paimon
