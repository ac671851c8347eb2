#include "ivf/list_layout.h"

#include <algorithm>
#include <numeric>

namespace nearmost {

ListLayout::ListLayout(const Buckets& by_list)
    : positions_(Column::of(std::vector(by_list.all().begin(), by_list.all().end()))),
      rows_(positions_.size()) {
  for (std::size_t list = 1; list <= by_list.count(); ++list) {
    ends_.push_back(by_list.start_of(list));
  }
}

ListLayout::ListLayout(const Container& container, std::size_t lists, std::size_t rows)
    : ends_(container.array<std::uint32_t>("list_ends", lists)),
      positions_(container.column("positions", rows, sizeof(std::uint32_t))),
      rows_(rows) {
  if (!std::ranges::is_sorted(ends_) || ends_.back() != rows) {
    container.input()->damaged("its lists don't add up to its {} rows", rows);
  }
}

ListLayout ListLayout::with_rows(std::span<const std::uint32_t> lists) const {
  ListLayout longer = *this;
  if (added_.empty()) longer.added_.resize(list_count(), added_to(0));
  Buckets by_list(lists, list_count());
  for (std::size_t list = 0; list < list_count(); ++list) {
    if (by_list[list].empty()) continue;
    for (std::uint32_t& row : by_list[list]) row += rows_;
    longer.added_[list] = added_to(list).with_rows(std::as_bytes(by_list[list]));
  }
  longer.rows_ += lists.size();
  return longer;
}

void ListLayout::save(ContainerContents& contents) const {
  contents.add("list_ends", Column::of(ends_));
  contents.add("positions", positions_);
}

const Column& ListLayout::added_to(std::size_t list) const {
  static const Column kNone = Column::of(std::vector<std::uint32_t>());
  return added_.empty() ? kNone : added_[list];
}

std::vector<std::uint32_t> ListLayout::slots_of(std::size_t list) const {
  std::vector<std::uint32_t> slots(grouped_in(list));
  std::iota(slots.begin(), slots.end(), first_slot(list));
  const Column& added = added_to(list);
  for (std::size_t i = 0; i < added.size(); ++i) slots.push_back(added.at<std::uint32_t>(i));
  return slots;
}

std::uint32_t ListLayout::position_of(std::uint32_t slot) const {
  if (slot >= positions_.size()) return slot;
  const auto position = positions_.at<std::uint32_t>(slot);
  if (position >= positions_.size()) {
    fail(ErrorCode::data_loss, "the index is damaged: a row has the position {}", position);
  }
  return position;
}

ListLayout::Places ListLayout::places() const {
  Places places{std::vector<std::uint32_t>(rows_), std::vector<std::uint32_t>(rows_)};
  for (std::size_t list = 0; list < list_count(); ++list) {
    for (const std::uint32_t slot : slots_of(list)) {
      const std::uint32_t position = position_of(slot);
      places.slots[position] = slot;
      places.lists[position] = list;
    }
  }
  return places;
}

}  // namespace nearmost
