#include "train/reservoir.h"

#include <algorithm>
#include <vector>

namespace nearmost {

void Reservoir::add(Rows rows) {
  const std::size_t held = sample().count();
  const std::size_t filling = std::min(rows.count(), capacity_ - held);
  const std::size_t row_bytes = dimension_ * sizeof(float);
  if ((held + filling) * row_bytes > values_.size()) {
    Buffer grown(std::min(capacity_, 2 * (held + filling)) * row_bytes);
    std::copy_n(values_.data(), held * row_bytes, grown.data());
    values_ = std::move(grown);
  }
  float* slots = values_.as<float>().data();
  std::copy_n(rows.values.data(), filling * dimension_, slots + held * dimension_);

  std::vector<std::pair<std::size_t, std::size_t>> replacements;
  for (std::size_t row = filling; row < rows.count(); ++row) {
    const std::uint64_t slot = random_.below(seen_ + row + 1);
    if (slot < capacity_) replacements.emplace_back(slot, row);
  }
  // Only the last row to draw a slot need be copied.
  std::vector<bool> replaced(replacements.empty() ? 0 : capacity_);
  std::ranges::reverse(replacements);
  for (const auto& [slot, row] : replacements) {
    if (replaced[slot]) continue;
    replaced[slot] = true;
    std::copy_n(rows.row(row), dimension_, slots + slot * dimension_);
  }
  seen_ += rows.count();
}

Rows Reservoir::sample() const {
  return {values_.as<const float>().first(std::min(seen_, capacity_) * dimension_), dimension_};
}

}  // namespace nearmost
