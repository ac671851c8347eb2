#include "ivf/table_lists.h"

#include <algorithm>

#include "store/gather.h"

namespace nearmost {

TableLists::TableLists(std::size_t dimension, Column rows, IdTable ids,
                       std::shared_ptr<const ListLayout> layout, std::shared_ptr<const Input> input,
                       MakePart make_part)
    : dimension_(dimension),
      rows_(std::move(rows)),
      ids_(std::move(ids)),
      layout_(std::move(layout)),
      input_(std::move(input)),
      make_part_(std::move(make_part)),
      rows_per_part_(std::min<std::size_t>(8192, ceil_div(8 << 20, rows_.row_bytes()))) {}

std::size_t TableLists::parts_in(std::size_t list) const {
  return ceil_div(layout_->grouped_in(list), rows_per_part_) +
         ceil_div(layout_->added_to(list).size(), rows_per_part_);
}

TableLists::Stretch TableLists::stretch_of(PartId part) const {
  const std::size_t grouped = layout_->grouped_in(part.list);
  std::size_t first = part.index * rows_per_part_;
  if (first < grouped) {
    return {true, layout_->first_slot(part.list) + first,
            std::min(rows_per_part_, grouped - first)};
  }
  first -= round_up(grouped, rows_per_part_);
  return {false, first, std::min(rows_per_part_, layout_->added_to(part.list).size() - first)};
}

PartSize TableLists::size_of(PartId part) const {
  const std::size_t rows = stretch_of(part).count;
  return {rows, rows * (rows_.row_bytes() + (ids_.is_identity() ? 0 : sizeof(std::int64_t)))};
}

const Input* TableLists::plan(PartId part, std::vector<Extent>& extents) const {
  const Stretch stretch = stretch_of(part);
  if (stretch.is_grouped) {
    rows_.plan(stretch.first, stretch.count, extents);
    ids_.column().plan(stretch.first, stretch.count, extents);
  }
  return input_.get();
}

RowRun TableLists::gather(std::size_t list, Stretch stretch) const {
  std::vector<std::uint32_t> slots(stretch.count);
  std::vector<std::int64_t> ids(stretch.count);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    slots[i] = layout_->added_to(list).at<std::uint32_t>(stretch.first + i);
    ids[i] = ids_[slots[i]];
  }
  Buffer rows(slots.size() * rows_.row_bytes());
  copy_rows(rows_, slots, rows.data());
  const std::size_t bytes = rows.size() + slots.size() * (sizeof slots[0] + sizeof ids[0]);
  return {.scorer = {},
          .rows = SharedBytes::of(std::move(rows)),
          .ids = SharedBytes::of(std::move(ids)),
          .positions = SharedBytes::of(std::move(slots)),
          .memory_bytes = bytes};
}

std::shared_ptr<const Part> TableLists::load(PartId part,
                                             std::span<const SharedBytes> fetched) const {
  const Stretch stretch = stretch_of(part);
  if (!stretch.is_grouped) return make_part_(part.list, gather(part.list, stretch));
  RowRun run{.scorer = {},
             .rows = rows_.accept(stretch.first, stretch.count, fetched),
             .first_position = static_cast<std::uint32_t>(stretch.first),
             .memory_bytes = rows_.is_addressable() ? 0 : size_of(part).stored_bytes};
  if (!ids_.is_identity()) run.ids = ids_.column().accept(stretch.first, stretch.count, fetched);
  return make_part_(part.list, std::move(run));
}

}  // namespace nearmost
