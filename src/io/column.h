#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/memory.h"
#include "io/section.h"

namespace nearmost {

// An immutable array of fixed-width rows: those of a section, then those added since. Copies are
// cheap, and share the memory of the added rows.
class Column {
 public:
  Column() = default;
  Column(std::shared_ptr<const Section> stored, std::size_t row_bytes);
  Column(SharedBytes rows, std::size_t row_bytes);

  template <class T>
  static Column of(std::vector<T> values) {
    return {SharedBytes::of(std::move(values)), sizeof(T)};
  }

  std::size_t size() const { return stored_rows_ + added_rows_; }
  std::size_t row_bytes() const { return row_bytes_; }
  std::size_t bytes() const { return size() * row_bytes_; }

  const std::byte* row(std::size_t index) const {
    if (index < stored_rows_) return stored_->need(index * row_bytes_, row_bytes_);
    return added_->memory.data() + (index - stored_rows_) * row_bytes_;
  }

  template <class T>
  T at(std::size_t index) const {
    return load<T>(row(index));
  }

  // Takes amortised time in proportion to the new rows. One thread at a time may extend the
  // copies of a column.
  Column with_rows(std::span<const std::byte> rows) const;
  // The same, but leaves all rows in one run of memory, as contiguous() needs.
  Column joined_with_rows(std::span<const std::byte> rows, Job& job) const;
  // Row 0 of a column that is in one run. Unless complete(), call row() before reading a row.
  const std::byte* contiguous() const;
  bool complete() const { return stored_rows_ == 0 || stored_->complete(); }

  // As Section's, in rows.
  void plan(std::size_t first, std::size_t count, std::vector<Extent>& extents) const;
  SharedBytes accept(std::size_t first, std::size_t count,
                     std::span<const SharedBytes>& fetched) const;
  void stream(FunctionRef<void(std::span<const std::byte>)> take, Job& job) const;
  void preload(Job& job) const;
  bool is_addressable() const { return stored_rows_ == 0 || stored_->is_addressable(); }

 private:
  struct Added {
    Buffer memory;
    std::size_t used = 0;
  };

  Extent stored_extent(std::size_t first, std::size_t count) const;

  std::shared_ptr<const Section> stored_;
  std::shared_ptr<Added> added_;
  std::size_t row_bytes_ = 1;
  std::size_t stored_rows_ = 0;
  std::size_t added_rows_ = 0;
};

}  // namespace nearmost
