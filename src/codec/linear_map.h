#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/job.h"
#include "nearmost/rows.h"

namespace nearmost {

// Dot products with a fixed set of vectors, in 16-bit integers: right to about four digits of the
// product of the two lengths. Safe for concurrent use.
class LinearMap {
 public:
  explicit LinearMap(Rows matrix);

  std::size_t outputs() const { return steps_.size(); }
  // Writes [vectors][outputs()].
  void apply(Rows vectors, float* out) const;
  std::vector<float> apply_to_all(Rows vectors, Job& job) const;

 private:
  std::size_t pairs_;
  std::vector<float> steps_;
  std::vector<std::int16_t> panels_;
};

}  // namespace nearmost
