#include "io/column.h"

#include <algorithm>

namespace nearmost {

Column::Column(std::shared_ptr<const Section> stored, std::size_t row_bytes)
    : stored_(std::move(stored)),
      row_bytes_(row_bytes),
      stored_rows_(stored_->size() / row_bytes) {}

Column::Column(SharedBytes rows, std::size_t row_bytes)
    : Column(std::make_shared<const Section>(std::move(rows)), row_bytes) {}

Column Column::with_rows(std::span<const std::byte> rows) const {
  Column longer = *this;
  const std::size_t used = added_rows_ * row_bytes_;
  // Older copies read only their own rows, so the spare room is free to the newest.
  if (!added_ || added_->used != used || used + rows.size() > added_->memory.size()) {
    longer.added_ = std::make_shared<Added>(Added{Buffer(2 * (used + rows.size()))});
    if (added_) std::copy_n(added_->memory.data(), used, longer.added_->memory.data());
  }
  std::ranges::copy(rows, longer.added_->memory.data() + used);
  longer.added_->used = used + rows.size();
  longer.added_rows_ += rows.size() / row_bytes_;
  return longer;
}

Column Column::joined_with_rows(std::span<const std::byte> rows, Job& job) const {
  if (stored_rows_ == 0) return with_rows(rows);
  Column joined;
  joined.row_bytes_ = row_bytes_;
  joined.added_ = std::make_shared<Added>(Added{Buffer(2 * (bytes() + rows.size()))});
  stream(
      [&](std::span<const std::byte> piece) {
        std::ranges::copy(piece, joined.added_->memory.data() + joined.added_->used);
        joined.added_->used += piece.size();
      },
      job);
  joined.added_rows_ = size();
  return joined.with_rows(rows);
}

const std::byte* Column::contiguous() const {
  if (stored_rows_ != 0) return stored_->data();
  return added_ ? added_->memory.data() : nullptr;
}

Extent Column::stored_extent(std::size_t first, std::size_t count) const {
  const std::size_t rows = first < stored_rows_ ? std::min(count, stored_rows_ - first) : 0;
  return {first * row_bytes_, rows * row_bytes_};
}

void Column::plan(std::size_t first, std::size_t count, std::vector<Extent>& extents) const {
  const Extent stored = stored_extent(first, count);
  if (stored.size != 0) stored_->plan(stored, extents);
}

SharedBytes Column::accept(std::size_t first, std::size_t count,
                           std::span<const SharedBytes>& fetched) const {
  if (count == 0) return {};
  const std::size_t size = count * row_bytes_;
  const Extent stored = stored_extent(first, count);
  if (stored.size == 0) return {{row(first), size}, added_};
  SharedBytes front = stored_->accept(stored, fetched);
  if (stored.size == size) return front;
  Buffer both(size);
  std::copy_n(row(stored_rows_), size - stored.size,
              std::ranges::copy(front.bytes, both.data()).out);
  return SharedBytes::of(std::move(both));
}

void Column::stream(FunctionRef<void(std::span<const std::byte>)> take, Job& job) const {
  if (stored_rows_ != 0) stored_->stream(take, job);
  if (added_rows_ != 0) take({row(stored_rows_), added_rows_ * row_bytes_});
}

void Column::preload(Job& job) const {
  if (stored_rows_ != 0) stored_->preload(job);
}

}  // namespace nearmost
