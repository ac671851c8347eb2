#include "sparse/product.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nearmost {

double merged_product(SparseVector vector, const StoredVector& row) {
  double sum = 0;
  for (std::size_t i = 0, j = 0; i < vector.size() && j < row.size;) {
    const std::uint32_t own = vector.coordinates[i];
    const std::uint32_t other = row.coordinate(j);
    if (own == other) sum += static_cast<double>(vector.values[i]) * row.value(j);
    i += static_cast<std::size_t>(own <= other);
    j += static_cast<std::size_t>(other <= own);
  }
  return sum;
}

void HashedVector::assign(SparseVector vector) {
  // So empty a table turns away nearly every other coordinate at its first slot.
  constexpr std::size_t kSlotsPerEntry = 64;
  for (const Entry& entry : entries_) slots_[entry.slot] = 0;
  entries_.clear();
  const std::size_t slots =
      std::bit_ceil(std::max<std::size_t>(vector.size(), 64) * kSlotsPerEntry);
  // Probes run on past the last slot in place of wrapping round.
  at_least(slots_, slots + vector.size());
  at_least(suspects_, kMostSparseEntries);
  entries_.reserve(vector.size());
  shift_ = 32 - std::countr_zero(slots);
  for (std::size_t i = 0; i < vector.size(); ++i) {
    std::uint32_t slot = scatter(vector.coordinates[i]) >> shift_;
    while (slots_[slot] != 0) ++slot;
    slots_[slot] = i + 1;
    entries_.push_back({vector.coordinates[i], vector.values[i], slot});
  }
}

double HashedVector::product(const StoredVector& row) {
  const std::uint16_t* const slots = slots_.data();
  std::uint16_t* const suspects = suspects_.data();
  const unsigned shift = shift_;
  const StoredVector stored = row;
  std::size_t count = 0;
  for (std::size_t i = 0; i < stored.size; ++i) {
    suspects[count] = i;
    count += static_cast<std::size_t>(slots[scatter(stored.coordinate(i)) >> shift] != 0);
  }
  double sum = 0;
  for (const std::size_t i : std::span(suspects, count)) {
    const std::uint32_t coordinate = stored.coordinate(i);
    for (const std::uint16_t* slot = slots + (scatter(coordinate) >> shift); *slot != 0; ++slot) {
      const Entry& entry = entries_[*slot - 1];
      if (entry.coordinate != coordinate) continue;
      sum += static_cast<double>(entry.value) * stored.value(i);
      break;
    }
  }
  return sum;
}

float distance_of(double product) {
  // Subtracting, unlike negating, never gives -0.
  const float distance = 0 - static_cast<float>(product);
  if (!std::isfinite(distance)) {
    reject("a distance under inner_product overflows a 32-bit float: scale the vectors down");
  }
  return distance;
}

}  // namespace nearmost
