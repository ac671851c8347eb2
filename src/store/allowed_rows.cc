#include "store/allowed_rows.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace nearmost {
namespace {

// Looking up one id among the sorted ones costs about as much as testing this many rows.
constexpr std::size_t kTestsPerLookup = 64;
// And sorting them, as testing all the rows this many times.
constexpr std::size_t kPassesPerSort = 32;

}  // namespace

AllowedRows::Numbers AllowedRows::of(const IdFilter& filter,
                                     FunctionRef<std::uint32_t(std::uint32_t)> number_of) const {
  return std::static_pointer_cast<const std::vector<std::uint32_t>>(filter.memo(identity_, [&] {
    std::vector<std::uint64_t> marks(ceil_div(ids_.size(), 64));
    for_each_position(filter, [&](std::uint32_t position) {
      const std::uint32_t number = number_of(position);
      marks[number / 64] |= std::uint64_t{1} << (number % 64);
    });
    auto numbers = std::make_shared<std::vector<std::uint32_t>>();
    IdFilter(std::move(marks)).for_each([&](std::int64_t number) { numbers->push_back(number); });
    return numbers;
  }));
}

void AllowedRows::for_each_position(const IdFilter& filter,
                                    FunctionRef<void(std::uint32_t)> visit) const {
  const auto id_of = [&](std::uint32_t position) { return ids_[position]; };
  if (ids_.is_identity() && filter.count() <= ids_.size()) {
    filter.for_each([&](std::int64_t id) {
      if (static_cast<std::uint64_t>(id) < ids_.size()) visit(id);
    });
  } else if (filter.count() <= ids_.size() / kTestsPerLookup && sort_if_it_pays()) {
    filter.for_each([&](std::int64_t id) {
      std::ranges::for_each(std::ranges::equal_range(positions_by_id_, id, {}, id_of), visit);
    });
  } else {
    for (std::uint32_t position = 0; position < ids_.size(); ++position) {
      if (filter.allows(id_of(position))) visit(position);
    }
  }
}

// Returns whether the positions are sorted.
bool AllowedRows::sort_if_it_pays() const {
  const std::scoped_lock lock(sorting_);
  if (++narrow_filters_ <= kPassesPerSort) return false;
  if (positions_by_id_.empty()) {
    const auto id_of = [&](std::uint32_t position) { return ids_[position]; };
    std::vector<std::uint32_t> order(ids_.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(order, {}, id_of)) std::ranges::sort(order, {}, id_of);
    positions_by_id_ = std::move(order);
  }
  return true;
}

}  // namespace nearmost
