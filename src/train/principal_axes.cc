#include "train/principal_axes.h"

#include <algorithm>

#include "base/random.h"
#include "rank/metric.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

// Scaled to a trace of 1.
LinearMap covariance_of(Rows sample, std::span<const float> mean, Job& job) {
  const std::size_t count = sample.count();
  const std::size_t dimension = sample.dimension;
  std::vector<float> transposed(sample.values.size());
  job.for_ranges(dimension, 16, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = begin; j < end; ++j)
        transposed[j * count + i] = sample.row(i)[j] - mean[j];
    }
  });
  normalize(transposed, transposed.data());
  const Rows columns{transposed, count};
  std::vector<float> covariance = LinearMap(columns).apply_to_all(columns, job);
  // Keeps the axes independent where the sample has fewer directions than are asked for.
  for (std::size_t j = 0; j < dimension; ++j) {
    covariance[j * dimension + j] += 0.01F / static_cast<float>(dimension);
  }
  return LinearMap({covariance, dimension});
}

// Gram-Schmidt. One pass leaves rounding errors that a second removes.
void orthonormalize(std::vector<float>& axes, std::size_t dimension, Job& job) {
  std::vector<const std::byte*> done;
  std::vector<float> overlaps(axes.size() / dimension);
  for (std::size_t i = 0; i < overlaps.size(); ++i) {
    job.check();
    const std::span<float> axis(&axes[i * dimension], dimension);
    simd::dot_products(axis, done, overlaps.data());
    for (std::size_t j = 0; j < i; ++j) simd::add_scaled(&axes[j * dimension], -overlaps[j], axis);
    normalize(axis, axis.data());
    done.push_back(std::as_bytes(axis).data());
  }
}

}  // namespace

PrincipalAxes::PrincipalAxes(Rows sample, std::span<const float> mean, Job& job)
    : covariance_(covariance_of(sample, mean, job)) {}

std::vector<float> PrincipalAxes::leading(std::size_t count, Job& job) const {
  constexpr int kRounds = 6;
  const std::size_t dimension = covariance_.outputs();
  std::vector<float> axes(count * dimension);
  Random random(dimension);
  for (float& value : axes) value = static_cast<float>(random.unit() - 0.5);
  for (int round = 0; round < kRounds; ++round) {
    axes = covariance_.apply_to_all({axes, dimension}, job);
    orthonormalize(axes, dimension, job);
  }
  orthonormalize(axes, dimension, job);
  return axes;
}

}  // namespace nearmost
