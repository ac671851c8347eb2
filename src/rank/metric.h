#pragma once

#include <cstddef>
#include <span>

#include "base/function_ref.h"
#include "nearmost/rows.h"
#include "simd/distances.h"

namespace nearmost {

// A borrowed vector, ready to be scored against rows.
struct Query {
  std::span<const float> values;
  float squared_norm = 0;
  // What a CodeSpace made of it, for parts that scan that space's codes.
  const std::byte* prepared = nullptr;

  Query() = default;
  explicit Query(std::span<const float> vector)
      : values(vector), squared_norm(simd::squared_norm(vector)) {}

  Query with_prepared(const std::byte* form) const {
    Query query = *this;
    query.prepared = form;
    return query;
  }
};

// Whether a squared norm is far enough from FP32's limits to divide by.
constexpr bool is_ordinary(float squared_norm) {
  return squared_norm > 1e-25F && squared_norm < 1e30F;
}

// The distances to rows of floats: the one definition of each metric. Fails if one is not finite.
void score_floats(Metric metric, const Query& query, simd::RowPointers rows, float* distances,
                  simd::Element element = simd::Element::fp32);

struct QueryList {
  std::size_t count = 0;
  FunctionRef<const Query&(std::size_t)> at;
};
using TakeDistances = FunctionRef<void(std::size_t query, const float* distances)>;
inline constexpr std::size_t kMostRowsTogether = 320;

// The same distances, quicker for several queries, to at most that many FP32 rows.
void score_floats(Metric metric, const QueryList& queries, simd::RowPointers rows,
                  TakeDistances take);

// Scales to unit length, however large or small the values. A zero vector stays as it is.
void normalize(std::span<const float> vector, float* out);

}  // namespace nearmost
