#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/job.h"
#include "codec/linear_map.h"
#include "nearmost/rows.h"

namespace nearmost {

// Finds the subspace that holds most of a sample's variance. A few rounds of subspace iteration do
// that far sooner than a full eigendecomposition, and no caller needs the axes one by one.
class PrincipalAxes {
 public:
  PrincipalAxes(Rows sample, std::span<const float> mean, Job& job);

  // [count][dimension] orthonormal axes, in roughly falling order of variance.
  std::vector<float> leading(std::size_t count, Job& job) const;

 private:
  LinearMap covariance_;
};

}  // namespace nearmost
