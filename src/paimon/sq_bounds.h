#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ivf/list_spool.h"

namespace nearmost::paimon {

// What codes 0 and 255 stand for in each dimension of a residual.
struct SqBounds {
  std::size_t dimension = 0;
  // [1 + lists][low, high][dimension]. The first pair is global, and no search uses it.
  std::vector<float> values;

  static std::size_t size_for(std::size_t lists, std::size_t dimension) {
    return 2 * (lists + 1) * dimension;
  }
  std::span<const float> low(std::size_t pair) const {
    return {&values[2 * pair * dimension], dimension};
  }
  std::span<const float> high(std::size_t pair) const {
    return {&values[(2 * pair + 1) * dimension], dimension};
  }
  bool are_ordered() const;
  // Sets the global pair to the extremes of the others.
  void summarize();
};

// The extremes of each list's own residuals. Unless the metric is inner product, where the longest
// rows matter most, a rare row far outside the rest is left to be clipped.
SqBounds fit_bounds(Metric metric, Rows centroids, ListSpool& rows, Job& job);

}  // namespace nearmost::paimon
