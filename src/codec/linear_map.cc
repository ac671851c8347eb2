#include "codec/linear_map.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "rank/metric.h"
#include "simd/short_matrix.h"

namespace nearmost {
namespace {

using simd::kPanelOutputs;

// Scales a vector to a length at which no dot product of two overflows, and returns what 1 then
// stands for. One too long or too short for FP32 to measure becomes zero.
float to_shorts(std::span<const float> vector, std::int16_t* out) {
  constexpr float kLength = 32000;
  const float squared_norm = simd::squared_norm(vector);
  if (!is_ordinary(squared_norm)) {
    std::fill_n(out, vector.size(), 0);
    return 0;
  }
  const float step = std::sqrt(squared_norm) / kLength;
  simd::round_to_shorts(vector, 1 / step, out);
  return step;
}

}  // namespace

LinearMap::LinearMap(Rows matrix)
    : pairs_(ceil_div(matrix.dimension, 2)),
      steps_(matrix.count()),
      panels_(round_up(matrix.count(), kPanelOutputs) * 2 * pairs_) {
  std::vector<std::int16_t> row(2 * pairs_);
  for (std::size_t i = 0; i < outputs(); ++i) {
    steps_[i] = to_shorts(matrix.slice(i, 1).values, row.data());
    std::int16_t* to =
        &panels_[2 * (i / kPanelOutputs * kPanelOutputs * pairs_ + i % kPanelOutputs)];
    for (std::size_t pair = 0; pair < pairs_; ++pair) {
      std::copy_n(&row[2 * pair], 2, to + 2 * kPanelOutputs * pair);
    }
  }
}

void LinearMap::apply(Rows vectors, float* out) const {
  constexpr std::size_t kTogether = 16;
  thread_local std::vector<std::int16_t> input_scratch;
  thread_local std::vector<float> sum_scratch;
  const std::size_t size = outputs();
  const std::size_t padded = round_up(size, kPanelOutputs);
  // With an odd dimension, each vector's last input is stale, and meets a weight of zero.
  std::int16_t* inputs = at_least(input_scratch, kTogether * 2 * pairs_);
  float* sums = at_least(sum_scratch, kTogether * padded);
  std::array<float, kTogether> steps;
  for (std::size_t first = 0; first < vectors.count(); first += kTogether) {
    const std::size_t count = std::min(kTogether, vectors.count() - first);
    for (std::size_t i = 0; i < count; ++i) {
      steps[i] = to_shorts(vectors.slice(first + i, 1).values, inputs + i * 2 * pairs_);
    }
    simd::multiply_shorts(panels_.data(), padded / kPanelOutputs, pairs_, inputs, count, sums);
    for (std::size_t i = 0; i < count; ++i, out += size) {
      for (std::size_t j = 0; j < size; ++j) out[j] = sums[i * padded + j] * steps_[j] * steps[i];
    }
  }
}

std::vector<float> LinearMap::apply_to_all(Rows vectors, Job& job) const {
  std::vector<float> out(vectors.count() * outputs());
  job.for_ranges(vectors.count(), 16, [&](std::size_t begin, std::size_t end, std::size_t) {
    apply(vectors.slice(begin, end - begin), &out[begin * outputs()]);
  });
  return out;
}

}  // namespace nearmost
