#include "sparse/rarity.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nearmost {
namespace {

// Within 0.09 of log2, and the same on every platform, which a library's logarithm is not.
float rough_log2(float value) {
  return static_cast<float>(std::bit_cast<std::int32_t>(value) - (127 << 23)) * 0x1p-23F;
}

}  // namespace

Rarity::Rarity(const StoredVectors& vectors, Job& job) : inverse_norms_(vectors.size()) {
  const std::size_t slots =
      std::bit_ceil(std::clamp<std::size_t>(vectors.values.size() / 4, 1 << 12, 1 << 24));
  shift_ = 32 - std::countr_zero(slots);
  const VectorReader reader(vectors);
  std::vector<std::uint32_t> counts(slots);
  for (std::uint32_t position = 0; position < vectors.size(); ++position) {
    const StoredVector row = reader[position];
    for (std::size_t i = 0; i < row.size; ++i) ++counts[slot_of(row.coordinate(i))];
  }
  weights_.resize(slots);
  std::ranges::transform(counts, weights_.begin(), [&](std::uint32_t count) {
    return rough_log2(1 + static_cast<float>(vectors.size()) / static_cast<float>(count + 1));
  });
  job.for_ranges(vectors.size(), 4096, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t position = begin; position < end; ++position) {
      const StoredVector row = reader[position];
      double squared_norm = 0;
      for (std::size_t i = 0; i < row.size; ++i) {
        const double value = row.value(i);
        squared_norm += weights_[slot_of(row.coordinate(i))] * value * value;
      }
      inverse_norms_[position] = squared_norm > 0 ? 1 / std::sqrt(squared_norm) : 0;
    }
  });
}

SparseVector Rarity::as_query(const StoredVector& row, std::uint32_t position,
                              SparseBuffer& storage) const {
  std::uint32_t* const coordinates = at_least(storage.coordinates, row.size);
  float* const values = at_least(storage.values, row.size);
  for (std::size_t i = 0; i < row.size; ++i) {
    coordinates[i] = row.coordinate(i);
    values[i] = static_cast<float>(inverse_norms_[position] * row.value(i) *
                                   weights_[slot_of(coordinates[i])]);
  }
  return {{coordinates, row.size}, {values, row.size}};
}

}  // namespace nearmost
