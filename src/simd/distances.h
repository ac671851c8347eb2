#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// FP32 sums of queries against rows at any address. A result doesn't depend on what else
// is scored with it, which is what lets every search path give the same bits.
namespace nearmost::simd {

using RowPointers = std::span<const std::byte* const>;

// What a row holds. Halves give the sums of the floats that they equal.
enum class Element : std::uint8_t { fp32, fp16 };

void squared_distances(std::span<const float> query, RowPointers rows, float* out,
                       Element element = Element::fp32);
void dot_products(std::span<const float> query, RowPointers rows, float* out,
                  Element element = Element::fp32);
void dots_and_squared_norms(std::span<const float> query, RowPointers rows, float* dots,
                            float* norms, Element element = Element::fp32);

// Queries that share each load of a row.
struct QueryGroup {
  static constexpr std::size_t kSize = 3;

  std::array<const float*, kSize> values{};
  std::size_t dimension = 0;
};

// These write [query][row], and fetch nothing ahead.
void squared_distances_of_group(const QueryGroup& group, RowPointers rows, float* out);
void dot_products_of_group(const QueryGroup& group, RowPointers rows, float* out);

// Equal to both sums above when the row is the query.
float squared_norm(std::span<const float> values);

}  // namespace nearmost::simd
