#pragma once

#include <cstddef>
#include <span>

// FP32 sums of one query against rows at any address. A row's result doesn't depend on which rows
// are scored with it, which is what lets every search path give the same bits.
namespace nearmost::simd {

using RowPointers = std::span<const std::byte* const>;

void squared_distances(std::span<const float> query, RowPointers rows, float* out);
void dot_products(std::span<const float> query, RowPointers rows, float* out);
void dots_and_squared_norms(std::span<const float> query, RowPointers rows, float* dots,
                            float* norms);

// Equal to both sums above when the row is the query.
float squared_norm(std::span<const float> values);

}  // namespace nearmost::simd
