#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace nearmost {

// Every metric is a distance: smaller is better.
enum class Metric : std::uint8_t { l2, inner_product, cosine, mips_l2 };

std::string_view to_string(Metric metric);

// A borrowed, row-major matrix of vectors.
struct Rows {
  std::span<const float> values;
  std::size_t dimension = 0;

  std::size_t count() const { return dimension == 0 ? 0 : values.size() / dimension; }
  const float* row(std::size_t index) const { return values.data() + index * dimension; }
  Rows slice(std::size_t first, std::size_t rows) const {
    return {values.subspan(first * dimension, rows * dimension), dimension};
  }
};

// One id a row; any value is legal, repeats included. Empty numbers the rows in the order added.
using Ids = std::span<const std::int64_t>;

}  // namespace nearmost
