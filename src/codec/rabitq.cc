#include "codec/rabitq.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/memory.h"
#include "base/random.h"
#include "rank/metric.h"
#include "simd/quantize.h"
#include "simd/sign_codes.h"

namespace nearmost {
namespace {

// The sign bits' error bound, in standard deviations.
constexpr float kConfidence = 1.9F;
// A residual with a smaller squared length is taken to be zero.
constexpr float kNegligible = 1e-30F;

float greatest_magnitude(const SignFormat& format) {
  return static_cast<float>((1 << format.magnitude_bits) - 1);
}

// Beyond this, clipping the largest element costs more than finer steps gain for the others. With
// the typical scale alone, clipping would cancel every bit after the sixth.
float greatest_scale(const SignFormat& format, const simd::Spread& spread) {
  const float steps = greatest_magnitude(format) + 1;
  return (steps + static_cast<float>(format.dimension) / (12 * steps)) /
         std::max(-spread.least, spread.greatest);
}

// Tries scales that put the top of the code's range at 1.5 to 5 standard deviations.
double best_scale(const SignFormat& format, std::span<const float> unit) {
  constexpr int kTrials = 64;
  const float greatest = greatest_magnitude(format);
  std::vector<std::byte> signs(format.sign_bytes());
  std::vector<std::uint8_t> magnitudes(unit.size());
  double best = 0;
  double best_cosine = 0;
  for (int trial = 0; trial <= kTrials; ++trial) {
    const double scale = (greatest + 1) * std::sqrt(unit.size()) / (1.5 + 3.5 * trial / kTrials);
    const simd::Alignment alignment = simd::split_signs(unit, static_cast<float>(scale), greatest,
                                                        signs.data(), magnitudes.data());
    std::uint32_t doubled_norm = 0;
    for (const std::uint32_t size : magnitudes) doubled_norm += (2 * size + 1) * (2 * size + 1);
    const double cosine = alignment.of_code / std::sqrt(doubled_norm);
    if (cosine > best_cosine) {
      best = scale;
      best_cosine = cosine;
    }
  }
  return best;
}

}  // namespace

SignFormat Rabitq::format_for(std::size_t dimension, Metric metric, std::size_t total_bits) {
  return {SignFormat::padded(dimension), total_bits - 1,
          metric == Metric::l2 ? QueryTerm::squared : QueryTerm::negated_dot};
}

float Rabitq::typical_scale(const SignFormat& format) {
  constexpr int kVectors = 100;
  Random random(format.dimension);
  std::vector<float> vector(format.dimension);
  double sum = 0;
  for (int i = 0; i < kVectors; ++i) {
    for (float& value : vector) {
      const double length = std::sqrt(-2 * std::log(random.unit()));
      value = static_cast<float>(length * std::cos(2 * std::numbers::pi * random.unit()));
    }
    normalize(vector, vector.data());
    sum += best_scale(format, vector);
  }
  return static_cast<float>(sum / kVectors);
}

void Rabitq::to_code_space(std::span<const float> vector, float* out) const {
  std::fill(std::ranges::copy(vector, out).out, out + format_.dimension, 0);
  if (metric_ == Metric::cosine) normalize(vector, out);
  rotation_.apply({out, format_.dimension});
}

void Rabitq::encode(float* vector, const float* centroid, std::byte* row) const {
  const std::size_t dimension = format_.dimension;
  const std::span<float> residual(vector, dimension);
  const simd::Spread spread = simd::subtract_centre(vector, 1, {centroid, dimension}, vector);
  const float squared_norm = spread.squared_norm;
  const bool is_zero = squared_norm < kNegligible;

  std::array<std::uint8_t, SignFormat::padded(kMostDimensions)> magnitudes;
  std::byte* signs = row + sizeof(SignFactors);
  const float scale =
      is_zero ? 0 : std::min(scale_ / std::sqrt(squared_norm), greatest_scale(format_, spread));
  const simd::Alignment alignment =
      simd::split_signs(residual, scale, greatest_magnitude(format_), signs, magnitudes.data());
  simd::pack_magnitudes(std::span(magnitudes).first(dimension), format_.magnitude_bits,
                        signs + format_.sign_bytes());

  SignFactors factors{.add = squared_norm};
  if (metric_ != Metric::l2) {
    const auto* centre = reinterpret_cast<const std::byte*>(centroid);
    float dot = 0;
    simd::dot_products(residual, {&centre, 1}, &dot);
    factors.add = (metric_ == Metric::cosine ? 1.0F : 0.0F) - dot;
  }
  if (!is_zero) {
    const float stretch = squared_norm / alignment.of_signs;
    const auto size = static_cast<float>(dimension);
    const float squared_error = std::max(stretch * stretch * (size / 4) - squared_norm, 0.0F);
    factors.scale = format_.unit_scale() * (squared_norm / alignment.of_code);
    factors.sign_scale = format_.unit_scale() * stretch;
    factors.sign_error =
        -format_.unit_scale() * kConfidence * std::sqrt(squared_error / (size - 1));
  }
  store(factors, row);
}

}  // namespace nearmost
