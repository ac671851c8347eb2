#include "paimon/sq_bounds.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "rank/metric.h"
#include "simd/quantize.h"

namespace nearmost::paimon {
namespace {

// An outlier's squared length is this many times the one that 99% of residuals stay within.
constexpr float kOutlierRatio = 64;

// Fits a list's bounds to its residuals of up to this squared length, if it has any. Returns the
// squared lengths of all.
std::vector<float> fit_list(Metric metric, Rows centroids, const ListSpool& rows, std::size_t list,
                            float longest, SqBounds& bounds) {
  const std::size_t dimension = centroids.dimension;
  std::vector<float> low(dimension, kInfinity);
  std::vector<float> high(dimension, -kInfinity);
  std::vector<float> residual(simd::padded_size(dimension));
  std::vector<float> lengths;
  rows.for_each_row(list, [&](const float* row) {
    if (metric == Metric::cosine) {
      normalize({row, dimension}, residual.data());
      row = residual.data();
    }
    const auto centroid = centroids.slice(list, 1).values;
    lengths.push_back(simd::subtract_centre(row, 1, centroid, residual.data()).squared_norm);
    if (lengths.back() > longest) return;
    for (std::size_t j = 0; j < dimension; ++j) {
      low[j] = std::min(low[j], residual[j]);
      high[j] = std::max(high[j], residual[j]);
    }
  });
  float* pair = &bounds.values[2 * (list + 1) * dimension];
  for (std::size_t j = 0; low.front() != kInfinity && j < dimension; ++j) {
    // Adding zero turns -0 into +0, which readers compare bit by bit.
    pair[j] = low[j] + 0.0F;
    pair[dimension + j] = high[j] + 0.0F;
  }
  return lengths;
}

}  // namespace

bool SqBounds::are_ordered() const {
  for (std::size_t pair = 0; 2 * pair * dimension < values.size(); ++pair) {
    if (!std::ranges::equal(low(pair), high(pair), std::less_equal{})) return false;
  }
  return true;
}

void SqBounds::summarize() {
  std::copy_n(&values[2 * dimension], 2 * dimension, values.begin());
  for (std::size_t pair = 2; 2 * pair * dimension < values.size(); ++pair) {
    for (std::size_t j = 0; j < dimension; ++j) {
      values[j] = std::min(values[j], low(pair)[j]);
      values[dimension + j] = std::max(values[dimension + j], high(pair)[j]);
    }
  }
}

SqBounds fit_bounds(Metric metric, Rows centroids, ListSpool& rows, Job& job) {
  const std::size_t lists = centroids.count();
  SqBounds bounds{centroids.dimension,
                  std::vector<float>(SqBounds::size_for(lists, centroids.dimension))};
  rows.sort();
  job.begin("fitting bounds", lists);
  std::vector<std::vector<float>> lengths(lists);
  job.for_each(lists, [&](std::size_t list, std::size_t) {
    lengths[list] = fit_list(metric, centroids, rows, list, kInfinity, bounds);
    job.advance(1);
  });

  // Rows that sit on their centroid say nothing about what is ordinary.
  std::vector<float> all;
  for (const std::vector<float>& some : lengths) {
    std::ranges::copy_if(some, std::back_inserter(all), [](float length) { return length > 0; });
  }
  if (metric != Metric::inner_product && !all.empty()) {
    const auto ordinary = all.begin() + static_cast<std::ptrdiff_t>(all.size() * 99 / 100);
    std::ranges::nth_element(all, ordinary);
    const float longest = kOutlierRatio * *ordinary;
    job.for_each(lists, [&](std::size_t list, std::size_t) {
      if (std::ranges::any_of(lengths[list], [&](float length) { return length > longest; })) {
        fit_list(metric, centroids, rows, list, longest, bounds);
      }
    });
  }
  bounds.summarize();
  return bounds;
}

}  // namespace nearmost::paimon
