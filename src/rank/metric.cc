#include "rank/metric.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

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
[[gnu::always_inline]] inline float distance_of(Metric metric, const Products& sums) {
  if (metric == Metric::cosine) {
    const auto distance =
        static_cast<float>(1 - sums.dot / std::sqrt(sums.query_norm * sums.row_norm));
    return std::min(std::max(distance, 0.0F), 2.0F);
  }
  const auto distance =
      static_cast<float>(2 - 2 * sums.dot / std::max(sums.query_norm, sums.row_norm));
  return std::min(std::max(distance, 0.0F), 4.0F);
}

float distance_in_double(Metric metric, std::span<const float> query, const std::byte* row,
                         simd::Element element) {
  std::vector<float> widened(element == simd::Element::fp16 ? query.size() : 0);
  if (!widened.empty()) {
    simd::widen_halves(row, widened);
    row = std::as_bytes(std::span(widened)).data();
  }
  const Products sums = products_in_double(query, row);
  if (sums.query_norm != 0 && sums.row_norm != 0) return distance_of(metric, sums);
  if (metric == Metric::cosine) return 1;
  return sums.query_norm == sums.row_norm ? 0 : 2;
}

void sum_rows(Metric metric, const Query& query, simd::RowPointers rows, float* sums, float* norms,
              simd::Element element = simd::Element::fp32) {
  if (metric == Metric::l2) {
    simd::squared_distances(query.values, rows, sums, element);
  } else if (metric == Metric::inner_product) {
    simd::dot_products(query.values, rows, sums, element);
  } else {
    simd::dots_and_squared_norms(query.values, rows, sums, norms, element);
  }
}

void sums_to_distances(Metric metric, const Query& query, simd::RowPointers rows, float* sums,
                       const float* norms, simd::Element element = simd::Element::fp32) {
  if (metric == Metric::inner_product) {
    // Subtracting, unlike negating, never gives -0.
    for (std::size_t i = 0; i < rows.size(); ++i) sums[i] = 0 - sums[i];
  } else if (metric != Metric::l2) {
    // The usual case has a loop of its own, which the compiler vectorises.
    const double query_norm = query.squared_norm;
    for (std::size_t i = 0; i < rows.size(); ++i)
      sums[i] = distance_of(metric, {sums[i], query_norm, norms[i]});
    int odd = is_ordinary(query.squared_norm) ? 0 : 1;
    for (std::size_t i = 0; i < rows.size(); ++i) odd |= is_ordinary(norms[i]) ? 0 : 1;
    for (std::size_t i = 0; odd != 0 && i < rows.size(); ++i) {
      if (!is_ordinary(query.squared_norm) || !is_ordinary(norms[i]))
        sums[i] = distance_in_double(metric, query.values, rows[i], element);
    }
  }
  if (!simd::all_below({sums, rows.size()}, kInfinity)) {
    reject("a distance under {} overflows a 32-bit float, or a stored vector is not finite",
           to_string(metric));
  }
}

}  // namespace

std::string_view to_string(Metric metric) {
  static constexpr std::array kNames = {"l2", "inner_product", "cosine", "mips_l2"};
  return kNames.at(static_cast<std::size_t>(metric));
}

void score_floats(Metric metric, const Query& query, simd::RowPointers rows, float* distances,
                  simd::Element element) {
  std::array<float, kMostRowsTogether> norms;
  for (std::size_t first = 0; first < rows.size(); first += norms.size()) {
    const auto run = rows.subspan(first, std::min(norms.size(), rows.size() - first));
    sum_rows(metric, query, run, distances + first, norms.data(), element);
    sums_to_distances(metric, query, run, distances + first, norms.data(), element);
  }
}

// Those that make no whole group go first, which fetches the rows and finds their norms.
void score_floats(Metric metric, const QueryList& queries, simd::RowPointers rows,
                  TakeDistances take) {
  constexpr std::size_t kSize = simd::QueryGroup::kSize;
  std::array<float, kMostRowsTogether> norms;
  std::array<float, kSize * kMostRowsTogether> sums;
  const auto finish = [&](std::size_t query, float* own) {
    sums_to_distances(metric, queries.at(query), rows, own, norms.data());
    take(query, own);
  };
  std::size_t next = 0;
  for (; next < queries.count && (next == 0 || (queries.count - next) % kSize != 0); ++next) {
    sum_rows(metric, queries.at(next), rows, sums.data(), norms.data());
    finish(next, sums.data());
  }
  for (; next < queries.count; next += kSize) {
    simd::QueryGroup group{.dimension = queries.at(next).values.size()};
    for (std::size_t i = 0; i < kSize; ++i) group.values[i] = queries.at(next + i).values.data();
    (metric == Metric::l2 ? simd::squared_distances_of_group : simd::dot_products_of_group)(
        group, rows, sums.data());
    for (std::size_t i = 0; i < kSize; ++i) finish(next + i, &sums[i * rows.size()]);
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
