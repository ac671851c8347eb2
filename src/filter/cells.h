#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/column.h"

namespace nearmost {

inline std::span<const std::byte> bytes_in(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline std::string_view text_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T>
T number_at(const char* bytes) {
  return load<T>(reinterpret_cast<const std::byte*>(bytes));
}

template <class T>
T number_at(std::string_view bytes) {
  return load<T>(bytes_in(bytes).data());
}

template <class T>
void append_number(std::string& bytes, T number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// One field's value in each row of a table, as a run of bytes or NULL. Immutable, and cheap to
// copy. The default has NULL in every row, however many.
class Cells {
 public:
  // A byte a row that is 1 unless the row is NULL; where each cell ends, if their width varies;
  // and the cells. Each is a column of single bytes.
  using Parts = std::array<Column, 3>;
  static constexpr std::array<std::string_view, 3> kPartNames = {"present", "ends", "bytes"};

  Cells() = default;
  // `width` is 0 if it varies. Parts whose sizes disagree are data_loss.
  Cells(std::size_t width, Parts parts, std::size_t values);

  std::size_t size() const { return parts_[kPresent].size(); }
  // The rows that are not NULL.
  std::size_t values() const { return values_; }
  bool has_nulls() const { return values_ == 0 || values_ != size(); }
  std::size_t bytes() const { return size() + parts_[kEnds].size() + parts_[kBytes].size(); }
  const Parts& parts() const { return parts_; }

  bool is_null(std::size_t row) const {
    return has_nulls() && (values_ == 0 || *run(kPresent, row, 1) == 0);
  }

  // Of a row that is not NULL.
  std::string_view operator[](std::size_t row) const {
    if (width_ != 0) return {run(kBytes, row * width_, width_), width_};
    const std::size_t begin = row == 0 ? 0 : end_of(row - 1);
    const std::size_t length = end_of(row) - begin;
    return {run(kBytes, begin, length), length};
  }

  // Cells of a fixed width, back to back. A NULL is all zeros.
  const char* fixed(std::size_t first, std::size_t count) const {
    return run(kBytes, first * width_, count * width_);
  }

  // Takes amortised time in proportion to `more`. One thread at a time may extend the copies.
  Cells with(const Cells& more) const;

 private:
  enum Part : std::uint8_t { kPresent, kEnds, kBytes };

  const char* run(Part part, std::size_t offset, std::size_t length) const {
    const Column& column = parts_[part];
    if (!column.complete() || offset > column.size() || length > column.size() - offset) {
      check(column, offset, length);
    }
    return reinterpret_cast<const char*>(column.contiguous()) + offset;
  }
  static void check(const Column& column, std::size_t offset, std::size_t length);
  std::size_t end_of(std::size_t row) const {
    return number_at<std::uint64_t>(run(kEnds, 8 * row, 8));
  }

  Parts parts_;
  std::size_t width_ = 0;
  std::size_t values_ = 0;
};

class CellsBuilder {
 public:
  CellsBuilder(std::size_t width, std::size_t rows);

  void add(std::string_view cell);
  void add_null();
  void add(const Cells& cells, std::size_t row) {
    cells.is_null(row) ? add_null() : add(cells[row]);
  }
  Cells finish();

 private:
  std::size_t width_;
  std::size_t values_ = 0;
  std::vector<std::uint8_t> present_;
  std::vector<std::uint64_t> ends_;
  std::vector<char> bytes_;
};

// All the bytes of a column that is in one run, checked.
std::span<const std::byte> whole(const Column& column);

}  // namespace nearmost
