#include "rank/metric.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

struct Products {
  double dot = 0;
  double query_norm = 0;
  double row_norm = 0;
};

Products products_in_double(std::span<const float> query, const std::byte* row) {
  Products sums;
  for (std::size_t i = 0; i < query.size(); ++i) {
    const double a = query[i];
    const double b = load<float>(row + i * sizeof(float));
    sums = {sums.dot + a * b, sums.query_norm + a * a, sums.row_norm + b * b};
  }
  return sums;
}

// Neither norm is zero.
float distance_of(Metric metric, const Products& sums) {
  if (metric == Metric::cosine) {
    const auto distance =
        static_cast<float>(1 - sums.dot / std::sqrt(sums.query_norm * sums.row_norm));
    return std::min(std::max(distance, 0.0F), 2.0F);
  }
  const auto distance =
      static_cast<float>(2 - 2 * sums.dot / std::max(sums.query_norm, sums.row_norm));
  return std::min(std::max(distance, 0.0F), 4.0F);
}

float distance_in_double(Metric metric, std::span<const float> query, const std::byte* row) {
  const Products sums = products_in_double(query, row);
  if (sums.query_norm != 0 && sums.row_norm != 0) return distance_of(metric, sums);
  if (metric == Metric::cosine) return 1;
  return sums.query_norm == sums.row_norm ? 0 : 2;
}

void score_by_norms(Metric metric, const Query& query, simd::RowPointers rows, float* distances) {
  std::array<float, 256> norms;
  const double query_norm = query.squared_norm;
  for (std::size_t first = 0; first < rows.size(); first += norms.size()) {
    const auto run = rows.subspan(first, std::min(norms.size(), rows.size() - first));
    float* out = distances + first;
    simd::dots_and_squared_norms(query.values, run, out, norms.data());
    // The usual case has a loop of its own, which the compiler vectorises.
    for (std::size_t i = 0; i < run.size(); ++i)
      out[i] = distance_of(metric, {out[i], query_norm, norms[i]});
    for (std::size_t i = 0; i < run.size(); ++i) {
      if (!is_ordinary(query.squared_norm) || !is_ordinary(norms[i]))
        out[i] = distance_in_double(metric, query.values, run[i]);
    }
  }
}

}  // namespace

std::string_view to_string(Metric metric) {
  static constexpr std::array kNames = {"l2", "inner_product", "cosine", "mips_l2"};
  return kNames.at(static_cast<std::size_t>(metric));
}

void score_floats(Metric metric, const Query& query, simd::RowPointers rows, float* distances) {
  if (metric == Metric::l2) {
    simd::squared_distances(query.values, rows, distances);
  } else if (metric == Metric::inner_product) {
    simd::dot_products(query.values, rows, distances);
    // Subtracting, unlike negating, never gives -0.
    for (std::size_t i = 0; i < rows.size(); ++i) distances[i] = 0 - distances[i];
  } else {
    score_by_norms(metric, query, rows, distances);
  }
  if (!simd::all_below({distances, rows.size()}, kInfinity)) {
    reject("a distance under {} overflows a 32-bit float, or a stored vector is not finite",
           to_string(metric));
  }
}

void normalize(std::span<const float> vector, float* out) {
  const float squared_norm = simd::squared_norm(vector);
  if (is_ordinary(squared_norm)) {
    const float scale = 1 / std::sqrt(squared_norm);
    for (std::size_t i = 0; i < vector.size(); ++i) out[i] = vector[i] * scale;
    return;
  }
  const double norm = std::sqrt(products_in_double(vector, std::as_bytes(vector).data()).dot);
  for (std::size_t i = 0; i < vector.size(); ++i) {
    out[i] = norm == 0 ? vector[i] : static_cast<float>(vector[i] / norm);
  }
}

}  // namespace nearmost
