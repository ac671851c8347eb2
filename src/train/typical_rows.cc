#include "train/typical_rows.h"

#include <algorithm>

#include "base/random.h"
#include "simd/distances.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

float quantile_of(std::vector<float> values, double share) {
  const auto nth = values.begin() + static_cast<long>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace

std::vector<float> typical_rows(std::size_t count, std::size_t dimension, std::size_t most,
                                FunctionRef<void(std::size_t, float*)> read) {
  const std::size_t drawn = std::min(count, most);
  std::vector<float> rows(drawn * dimension);
  if (drawn == 0) return rows;
  Random random(count);
  std::vector<const std::byte*> pointers;
  for (std::size_t i = 0; i < drawn; ++i) {
    const std::size_t first = i * count / drawn;
    read(first + random.below((i + 1) * count / drawn - first), &rows[i * dimension]);
    pointers.push_back(reinterpret_cast<const std::byte*>(&rows[i * dimension]));
  }

  std::vector<float> middle(dimension);
  std::vector<float> column(std::min<std::size_t>(drawn, 63));
  for (std::size_t j = 0; j < dimension; ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) {
      column[i] = rows[i * drawn / column.size() * dimension + j];
    }
    middle[j] = quantile_of(column, 0.5);
  }
  std::vector<float> distances(drawn);
  simd::squared_distances(middle, pointers, distances.data());
  // Four times as far as nine rows in ten, unless those all coincide.
  const float usual = quantile_of(distances, 0.9);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < drawn; ++i) {
    if (usual > 0 && distances[i] > 16 * usual) continue;
    if (kept != i) std::copy_n(&rows[i * dimension], dimension, &rows[kept * dimension]);
    ++kept;
  }
  rows.resize(kept * dimension);
  return rows;
}

std::vector<float> mean_of(const std::vector<float>& rows, std::size_t dimension) {
  std::vector<float> mean(dimension);
  const std::size_t count = rows.size() / dimension;
  for (std::size_t i = 0; i < count; ++i) {
    simd::add_scaled(&rows[i * dimension], 1 / static_cast<float>(count), mean);
  }
  return mean;
}

}  // namespace nearmost
