#pragma once

#include <cstddef>
#include <vector>

#include "base/function_ref.h"

namespace nearmost {

// Up to `most` of `count` vectors, drawn at random and back to back, less any that lie far outside
// the rest. A few outliers would otherwise decide a mean or a principal axis.
std::vector<float> typical_rows(std::size_t count, std::size_t dimension, std::size_t most,
                                FunctionRef<void(std::size_t row, float* vector)> read);

// Zeros if there are no rows.
std::vector<float> mean_of(const std::vector<float>& rows, std::size_t dimension);

}  // namespace nearmost
