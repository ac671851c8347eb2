#include "paimon/rq_codes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/memory.h"
#include "paimon/list_encoder.h"
#include "simd/sign_codes.h"

// The format fixes the order of every sum, so the encoder's loops run across a block's rows.
namespace nearmost::paimon {
namespace {

template <class T>
using Across = std::array<T, kBlockRows>;
using Levels = std::vector<Across<std::uint8_t>>;

constexpr float kEpsilon = 0x1p-23F;
// How many standard deviations of the top plane's error a scan allows for. The file's own bound is
// the worst case, which rules out next to nothing.
constexpr float kConfidence = 3.5F;

Levels fit_levels(const RqShape& shape, const float* residuals) {
  const int top = (1 << shape.bits) - 1;
  const float middle = static_cast<float>(top) / 2;
  Across<float> steps{};
  for (std::size_t i = 0; i < shape.dimension; ++i) {
    const float* values = residuals + i * kBlockRows;
    for (std::size_t t = 0; t < kBlockRows; ++t) steps[t] = std::max(steps[t], std::abs(values[t]));
  }
  Across<int> tops;
  for (std::size_t t = 0; t < kBlockRows; ++t) {
    tops[t] = steps[t] > kEpsilon ? top : 0;
    steps[t] = steps[t] > kEpsilon ? 2 * steps[t] / static_cast<float>(top) : 1;
  }
  Levels levels(shape.dimension);
  for (int pass = 0; pass < 3; ++pass) {
    Across<float> alignments{};
    Across<float> norms{};
    for (std::size_t i = 0; i < shape.dimension; ++i) {
      const float* values = residuals + i * kBlockRows;
      Across<std::uint8_t> found;
      for (std::size_t t = 0; t < kBlockRows; ++t) {
        const int level =
            std::min(std::max(round_level(values[t] / steps[t] + middle), 0), tops[t]);
        const float code = static_cast<float>(level) - middle;
        alignments[t] += values[t] * code;
        norms[t] += code * code;
        found[t] = static_cast<std::uint8_t>(level);
      }
      levels[i] = found;
    }
    // A row that has stopped keeps its step, and so its levels.
    for (std::size_t t = 0; t < kBlockRows; ++t) {
      if (alignments[t] > kEpsilon && tops[t] != 0) steps[t] = alignments[t] / norms[t];
    }
  }
  return levels;
}

struct Factors {
  Across<float> add;
  Across<float> rescale;
  Across<float> error;
};

// For the code vector made of the levels' top `bits` bits.
Factors factors_of(const RqShape& shape, const float* residuals, const float* centroid,
                   const Levels& levels, std::size_t bits) {
  const int shift = static_cast<int>(shape.bits - bits);
  const float middle = static_cast<float>((1 << bits) - 1) / 2;
  const auto code_at = [&](std::size_t i, std::size_t t) {
    return static_cast<float>(levels[i][t] >> shift) - middle;
  };
  Across<float> norms{};
  Across<float> alignments{};
  Across<float> code_dots{};
  Across<float> residual_dots{};
  for (std::size_t i = 0; i < shape.dimension; ++i) {
    const float* values = residuals + i * kBlockRows;
    for (std::size_t t = 0; t < kBlockRows; ++t) {
      norms[t] += values[t] * values[t];
      alignments[t] += values[t] * code_at(i, t);
      code_dots[t] += centroid[i] * code_at(i, t);
      residual_dots[t] += values[t] * centroid[i];
    }
  }
  Across<float> stretches;
  for (std::size_t t = 0; t < kBlockRows; ++t) {
    const bool is_negligible = norms[t] <= kEpsilon || std::abs(alignments[t]) <= kEpsilon;
    stretches[t] = is_negligible ? 0 : norms[t] / alignments[t];
  }
  Across<float> errors{};
  for (std::size_t i = 0; bits == 1 && i < shape.dimension; ++i) {
    for (std::size_t t = 0; t < kBlockRows; ++t) {
      const float gap = residuals[i * kBlockRows + t] - stretches[t] * code_at(i, t);
      errors[t] += gap * gap;
    }
  }

  const float weight = shape.metric == Metric::l2 ? 2 : 1;
  Factors factors{};
  for (std::size_t t = 0; t < kBlockRows; ++t) {
    const float own =
        shape.metric == Metric::inner_product ? -residual_dots[t] : weight / 2 * norms[t];
    factors.add[t] = stretches[t] == 0 ? own : own + weight * stretches[t] * code_dots[t];
    factors.rescale[t] = 0 - weight * stretches[t];
    factors.error[t] = weight * std::sqrt(errors[t]);
  }
  return factors;
}

// Each bit of a byte as a byte of its own.
constexpr auto kSpreadBits = [] {
  std::array<std::uint64_t, 256> spread{};
  for (std::uint64_t byte = 0; byte < spread.size(); ++byte) {
    for (int bit = 0; bit < 8; ++bit) spread[byte] |= ((byte >> bit) & 1) << (8 * bit);
  }
  return spread;
}();

}  // namespace

SignFormat RqShape::sign_format() const {
  static constexpr std::array kByMetric = {QueryTerm::squared, QueryTerm::negated_dot,
                                           QueryTerm::half_squared};
  return {dimension, bits - 1, kByMetric.at(static_cast<std::size_t>(metric))};
}

void encode_rq_block(const RqShape& shape, const float* residuals, const float* centroid,
                     std::size_t width, std::byte* planes, float* factors) {
  const Levels levels = fit_levels(shape, residuals);
  for (std::size_t bit = shape.bits; bit-- > 0;) {
    const auto mask = static_cast<std::uint8_t>(1 << bit);
    for (std::size_t first = 0; first < shape.dimension; first += 8, planes += width) {
      Across<std::uint8_t> bytes{};
      for (std::size_t i = first + 8; i-- > first;) {
        for (std::size_t t = 0; t < kBlockRows; ++t) {
          bytes[t] = static_cast<std::uint8_t>(2 * bytes[t] + ((levels[i][t] & mask) != 0 ? 1 : 0));
        }
      }
      std::memcpy(planes, bytes.data(), width);
    }
  }
  const auto put = [&](const Across<float>& field) {
    factors = std::copy_n(field.begin(), width, factors);
  };
  const Factors coarse = factors_of(shape, residuals, centroid, levels, 1);
  put(coarse.add);
  put(coarse.rescale);
  if (shape.bits == 1) return;
  put(coarse.error);
  const Factors full = factors_of(shape, residuals, centroid, levels, shape.bits);
  put(full.add);
  put(full.rescale);
}

void translate_rq_block(const RqShape& shape, const std::byte* planes, const float* factors,
                        std::span<const float> centroid, std::size_t width, std::byte* rows) {
  const SignFormat format = shape.sign_format();
  const std::size_t plane_bytes = format.sign_bytes();
  const float error_weight = kConfidence / std::sqrt(static_cast<float>(shape.dimension - 1));
  const float* full = shape.bits == 1 ? factors : factors + 3 * width;
  std::vector<std::uint8_t> magnitudes(shape.dimension);
  for (std::size_t t = 0; t < width; ++t, rows += format.row_bytes()) {
    std::byte* code = rows + sizeof(SignFactors);
    for (std::size_t y = 0; y < plane_bytes; ++y) {
      const std::byte signs = code[y] = planes[y * width + t];
      std::uint64_t eight = 0;
      // Below the middle level, the lower bits count down from the greatest magnitude.
      for (std::size_t plane = 1; plane < shape.bits; ++plane) {
        const std::byte bits = planes[(plane * plane_bytes + y) * width + t] ^ ~signs;
        eight = 2 * eight + kSpreadBits[std::to_integer<std::size_t>(bits)];
      }
      store(eight, reinterpret_cast<std::byte*>(&magnitudes[8 * y]));
    }
    simd::pack_magnitudes(magnitudes, format.magnitude_bits, code + plane_bytes);

    // The file's factors are for the query itself, and a scan subtracts the centroid from it.
    const std::byte* finished = code;
    float centroid_dot = 0;
    simd::signed_dots(centroid, {&finished, 1}, format.magnitude_bits, &centroid_dot);
    store(SignFactors{.add = full[t] + full[width + t] * centroid_dot,
                      .scale = full[width + t],
                      .sign_scale = factors[width + t],
                      .sign_error = shape.bits == 1 ? 0 : error_weight * factors[2 * width + t]},
          rows);
  }
}

}  // namespace nearmost::paimon
