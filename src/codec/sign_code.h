#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "nearmost/rows.h"

namespace nearmost {

// With y the code of a row's rotated residual, and z the rotated query less the same centroid:
//   distance = the query's term + add + scale * <z, y>
// The signs alone, as +-1/2 and with sign_scale, estimate that to within sign_error * |z|.
struct SignFactors {
  float add = 0;
  float scale = 0;
  float sign_scale = 0;  // never positive
  float sign_error = 0;
};

enum class QueryTerm : std::uint8_t {
  squared,       // |z|^2
  half_squared,  // |z|^2 / 2
  negated_dot,   // -<query, centroid>
};

// The rows of RaBitQ and its relatives: SignFactors, then a code as in simd/sign_codes.h.
struct SignFormat {
  std::size_t dimension = 0;  // padded
  std::size_t magnitude_bits = 0;
  QueryTerm term = QueryTerm::squared;

  static constexpr std::size_t padded(std::size_t dimension) { return round_up(dimension, 64); }
  std::size_t sign_bytes() const { return dimension / 8; }
  std::size_t row_bytes() const {
    return sizeof(SignFactors) + sign_bytes() * (1 + magnitude_bits);
  }
  // What `scale` is for a residual that equals its code.
  float unit_scale() const { return term == QueryTerm::squared ? -2 : -1; }
};

// Below this magnitude, no sum of products of a row, a centroid and a query overflows.
constexpr float residual_code_limit(Metric metric) {
  return metric == Metric::cosine ? kInfinity : 1e15F;
}

}  // namespace nearmost
