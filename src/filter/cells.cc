#include "filter/cells.h"

#include "base/fail.h"

namespace nearmost {
namespace {

template <class T>
Column byte_column(std::vector<T> values) {
  return {SharedBytes::of(std::move(values)), 1};
}

std::span<const std::byte> checked(const Column& column, std::size_t first, std::size_t count) {
  std::span<const SharedBytes> nothing_fetched;
  return column.accept(first, count, nothing_fetched).bytes;
}

Column extended(const Column& column, std::span<const std::byte> more) {
  return more.empty() ? column : column.with_rows(more);
}

}  // namespace

std::span<const std::byte> whole(const Column& column) { return checked(column, 0, column.size()); }

Cells::Cells(std::size_t width, Parts parts, std::size_t values)
    : parts_(std::move(parts)), width_(width), values_(values) {
  const bool fits =
      width == 0 ? parts_[kEnds].size() == 8 * size() : parts_[kBytes].size() == width * size();
  if (!fits || values > size()) fail(ErrorCode::data_loss, "a column has the wrong size");
}

void Cells::check(const Column& column, std::size_t offset, std::size_t length) {
  if (offset > column.size() || length > column.size() - offset) {
    fail(ErrorCode::data_loss, "a value lies outside its column");
  }
  checked(column, offset, length);
}

Cells Cells::with(const Cells& more) const {
  auto ends = copy_as<std::uint64_t>(whole(more.parts_[kEnds]));
  for (std::uint64_t& end : ends) end += parts_[kBytes].size();
  return {more.width_,
          {extended(parts_[kPresent], whole(more.parts_[kPresent])),
           extended(parts_[kEnds], std::as_bytes(std::span(ends))),
           extended(parts_[kBytes], whole(more.parts_[kBytes]))},
          values_ + more.values_};
}

CellsBuilder::CellsBuilder(std::size_t width, std::size_t rows) : width_(width) {
  present_.reserve(rows);
  bytes_.reserve(width * rows);
  if (width == 0) ends_.reserve(rows);
}

void CellsBuilder::add(std::string_view cell) {
  present_.push_back(1);
  ++values_;
  bytes_.insert(bytes_.end(), cell.begin(), cell.end());
  if (width_ == 0) ends_.push_back(bytes_.size());
}

void CellsBuilder::add_null() {
  present_.push_back(0);
  bytes_.resize(bytes_.size() + width_);
  if (width_ == 0) ends_.push_back(bytes_.size());
}

Cells CellsBuilder::finish() {
  return {width_,
          {byte_column(std::move(present_)), byte_column(std::move(ends_)),
           byte_column(std::move(bytes_))},
          values_};
}

}  // namespace nearmost
