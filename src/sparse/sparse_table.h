#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "codec/half.h"
#include "io/column.h"
#include "io/container.h"
#include "sparse/rows.h"
#include "store/id_table.h"

namespace nearmost {

struct SparseFormat {
  Encoding dtype = Encoding::fp32;
  Encoding quantize = Encoding::fp32;

  bool is_quantized() const { return quantize != Encoding::fp32; }
  // The magnitudes that a row may hold are below this.
  float limit() const {
    return is_quantized() || dtype == Encoding::fp16 ? kHalfOverflow : kInfinity;
  }
};

// One stored vector, with ascending coordinates. In a mapped file it may lie at any address.
struct StoredVector {
  const std::byte* coordinates = nullptr;
  const std::byte* values = nullptr;
  std::size_t size = 0;
  bool has_halves = false;

  std::uint32_t coordinate(std::size_t i) const { return load<std::uint32_t>(coordinates + 4 * i); }
  float value(std::size_t i) const {
    return has_halves ? from_half(load<std::uint16_t>(values + 2 * i))
                      : load<float>(values + 4 * i);
  }
  std::span<const std::byte> coordinate_bytes() const { return {coordinates, 4 * size}; }
  std::span<const std::byte> value_bytes() const { return {values, (has_halves ? 2 : 4) * size}; }
};

// Sparse vectors in one encoding, by position. Each column is one run of memory.
struct StoredVectors {
  Column offsets;
  Column coordinates;
  Column values;
  std::shared_ptr<const Input> input;  // null if they were never in a file

  std::size_t size() const { return offsets.size() - 1; }
  bool is_loaded() const {
    return offsets.complete() && coordinates.complete() && values.complete();
  }
  void preload(Job& job) const;
};

// Reads the vectors of a StoredVectors, which must outlive it.
class VectorReader {
 public:
  VectorReader() = default;
  explicit VectorReader(const StoredVectors& vectors);

  StoredVector operator[](std::uint32_t position) const {
    if (!is_loaded_) load_row(position);
    const auto begin = load<std::uint64_t>(offsets_ + 8 * std::size_t{position});
    const auto end = load<std::uint64_t>(offsets_ + 8 * std::size_t{position} + 8);
    if (!is_row(begin, end)) damaged(position);
    return {coordinates_ + 4 * begin, values_ + value_bytes_ * begin, end - begin,
            value_bytes_ == 2};
  }

  // Reading a row waits on memory twice. Each of these starts one of the waits early.
  void prefetch_offset(std::uint32_t position) const {
    prefetch(offsets_ + 8 * std::size_t{position});
  }
  void prefetch_entries(std::uint32_t position, std::size_t most_bytes = SIZE_MAX) const;

 private:
  // Checksums vouch for a file's bytes, not for the program that wrote them.
  bool is_row(std::uint64_t begin, std::uint64_t end) const {
    return begin <= end && end <= entries_ && end - begin <= kMostSparseEntries;
  }
  void load_row(std::uint32_t position) const;
  [[noreturn]] void damaged(std::uint32_t position) const;

  const StoredVectors* vectors_ = nullptr;
  const std::byte* offsets_ = nullptr;
  const std::byte* coordinates_ = nullptr;
  const std::byte* values_ = nullptr;
  std::size_t entries_ = 0;
  std::size_t value_bytes_ = 0;
  bool is_loaded_ = false;
};

// What every sparse index holds: ids, originals and, if quantised, rounded values, all in the order
// the rows were added. Immutable, and cheap to copy.
class SparseTable {
 public:
  explicit SparseTable(const SparseFormat& format);
  SparseTable(const SparseFormat& format, const Container& container, Placement placement);

  // Checks and sorts the rows. `ids` may be empty.
  SparseTable with_rows(const SparseRows& rows, Ids ids, Job& job) const;
  void save(ContainerContents& contents) const;

  const SparseFormat& format() const { return format_; }
  std::size_t size() const { return ids_.size(); }
  const IdTable& ids() const { return ids_; }
  const StoredVectors& originals() const { return originals_; }
  // What the first stage scores: the rounded values, or the originals if there are none.
  const StoredVectors& representation() const { return representation_; }

 private:
  SparseFormat format_;
  IdTable ids_;
  StoredVectors originals_;
  StoredVectors representation_;
};

}  // namespace nearmost
