#include "codec/rotation.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

void kac_step(std::span<float> vector) {
  const std::size_t pairs = vector.size() / 2;
  float* second = vector.data() + (vector.size() - pairs);
  for (std::size_t i = 0; i < pairs; ++i) {
    const float difference = vector[i] - second[i];
    vector[i] += second[i];
    second[i] = difference;
  }
  if (vector.size() % 2 == 1) vector[pairs] *= std::numbers::sqrt2_v<float>;
}

}  // namespace

Rotation Rotation::from_seed(std::size_t dimension, std::uint64_t seed) {
  Random random(seed);
  std::vector<std::uint8_t> bits(sign_bytes(dimension));
  for (std::uint8_t& byte : bits) byte = static_cast<std::uint8_t>(random.next());
  return {dimension, std::move(bits)};
}

Rotation::Rotation(std::size_t dimension, std::vector<std::uint8_t> sign_bits)
    : sign_bits_(std::move(sign_bits)) {
  for (std::size_t round = 0; round < kRounds; ++round) {
    const std::uint8_t* bits = &sign_bits_[round * (sign_bits_.size() / kRounds)];
    for (std::size_t i = 0; i < dimension; ++i) {
      signs_.push_back(((bits[i / 8] >> (i % 8)) & 1) != 0 ? -1 : 1);
    }
  }
}

void Rotation::apply(std::span<float> vector) const {
  const std::size_t dimension = vector.size();
  const std::size_t span = std::bit_floor(dimension);
  const float scale = 1 / std::sqrt(static_cast<float>(span));
  for (std::size_t round = 0; round < kRounds; ++round) {
    const float* signs = &signs_[round * dimension];
    for (std::size_t i = 0; i < dimension; ++i) vector[i] *= signs[i];
    simd::hadamard(round % 2 == 0 ? vector.first(span) : vector.last(span), scale);
    if (span != dimension) kac_step(vector);
  }
  if (span == dimension) return;
  for (float& value : vector) value *= 0.25F;
}

}  // namespace nearmost
