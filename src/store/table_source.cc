#include "store/table_source.h"

#include <algorithm>

#include "scan/row_part.h"

namespace nearmost {
namespace {

// What the allocator and a shared pointer add, which matters to a part of one row.
constexpr std::size_t kBufferOverhead = 192;

}  // namespace

TableSource::TableSource(StoredRows rows, IdTable ids, std::shared_ptr<const Input> input,
                         std::size_t most_rows_per_part)
    : rows_(std::move(rows)),
      ids_(std::move(ids)),
      input_(std::move(input)),
      rows_per_part_(
          std::min<std::size_t>(most_rows_per_part, ceil_div(8 << 20, rows_.column.row_bytes()))) {}

std::size_t TableSource::parts_in(std::size_t /*list*/) const {
  return ceil_div(rows_.column.size(), rows_per_part_);
}

PartSize TableSource::size_of(PartId part) const {
  const std::size_t rows =
      std::min(rows_per_part_, rows_.column.size() - part.index * rows_per_part_);
  return {rows,
          rows * (rows_.column.row_bytes() + (ids_.is_identity() ? 0 : sizeof(std::int64_t)))};
}

const Input* TableSource::plan(PartId part, std::vector<Extent>& extents) const {
  const std::size_t first = part.index * rows_per_part_;
  rows_.column.plan(first, size_of(part).rows, extents);
  ids_.column().plan(first, size_of(part).rows, extents);
  return input_.get();
}

std::shared_ptr<const Part> TableSource::load(PartId part,
                                              std::span<const SharedBytes> fetched) const {
  const std::size_t first = part.index * rows_per_part_;
  const PartSize size = size_of(part);
  RowRun run{
      .scorer = rows_.scorer,
      .rows = rows_.column.accept(first, size.rows, fetched),
      .first_position = static_cast<std::uint32_t>(first),
      .memory_bytes = rows_.column.is_addressable() ? 0 : size.stored_bytes + kBufferOverhead};
  if (!ids_.is_identity()) run.ids = ids_.column().accept(first, size.rows, fetched);
  return std::make_shared<RowPart>(std::move(run));
}

}  // namespace nearmost
