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

double cosine_distance(const Products& sums) {
  if (sums.query_norm == 0 || sums.row_norm == 0) return 1;
  return std::clamp(1 - sums.dot / std::sqrt(sums.query_norm * sums.row_norm), 0.0, 2.0);
}

double mips_l2_distance(const Products& sums) {
  const double longer = std::max(sums.query_norm, sums.row_norm);
  return longer == 0 ? 0 : std::clamp(2 - 2 * sums.dot / longer, 0.0, 4.0);
}

void score_by_norms(Metric metric, const Query& query, simd::RowPointers rows, float* distances) {
  std::array<float, 256> norms;
  for (std::size_t first = 0; first < rows.size(); first += norms.size()) {
    const auto run = rows.subspan(first, std::min(norms.size(), rows.size() - first));
    float* out = distances + first;
    simd::dots_and_squared_norms(query.values, run, out, norms.data());
    for (std::size_t i = 0; i < run.size(); ++i) {
      const Products sums = is_ordinary(query.squared_norm) && is_ordinary(norms[i])
                                ? Products{out[i], query.squared_norm, norms[i]}
                                : products_in_double(query.values, run[i]);
      out[i] = static_cast<float>(metric == Metric::cosine ? cosine_distance(sums)
                                                           : mips_l2_distance(sums));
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
    reject("a distance under {} overflows a 32-bit float: scale the vectors down",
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
