#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/buckets.h"
#include "base/function_ref.h"
#include "base/job.h"
#include "base/memory.h"
#include "io/file.h"
#include "nearmost/rows.h"

namespace nearmost {

// Collects assigned rows, and gives them back list by list in the order of their ids (equal ids as
// they were added). Past its memory budget it writes sorted runs to a temporary file.
class ListSpool {
 public:
  ListSpool(std::size_t lists, std::size_t dimension, std::uint64_t budget);

  // Copies the rows: all of them, or none if it fails.
  void add(Ids ids, std::span<const std::uint32_t> lists, Rows rows, Job& job);
  // For an empty spool that gets no other rows. They are not copied, so they must outlive it.
  void borrow(Ids ids, std::span<const std::uint32_t> lists, Rows rows);

  std::size_t list_count() const { return list_count_; }
  std::size_t dimension() const { return dimension_; }
  std::uint64_t row_count() const { return spilled_rows_ + held_.ids.size(); }

  // Must be called between adding and reading.
  void sort();
  std::vector<std::int64_t> ids_of(std::size_t list) const;
  void for_each_row(std::size_t list, FunctionRef<void(const float*)> visit) const;

 private:
  // Rows in memory, in the order they were added.
  struct Batch {
    std::vector<std::int64_t> ids;
    std::vector<std::uint32_t> lists;
    std::vector<const float*> chunks;
    std::vector<Buffer> owned;
    std::optional<Buckets> sorted;
  };

  // In the file: the ids, then the rows, both in sorted order.
  struct Run {
    std::uint64_t offset = 0;
    std::vector<std::uint32_t> list_starts;
  };

  struct Entry {
    std::int64_t id;
    std::uint32_t run;  // runs_.size() for a held row
  };

  std::size_t row_bytes() const { return dimension_ * sizeof(float); }
  const float* row_of(const Batch& batch, std::size_t index) const;
  Batch view_of(Ids ids, std::span<const std::uint32_t> lists, Rows rows) const;
  void sort(Batch& batch) const;
  void hold(Ids ids, std::span<const std::uint32_t> lists, Rows rows, Job& job);
  void spill(Batch& batch, Job& job);
  std::vector<Entry> merge(std::size_t list) const;

  std::size_t list_count_;
  std::size_t dimension_;
  std::size_t chunk_shift_;
  std::size_t most_held_;
  Batch held_;
  std::optional<File> file_;
  std::vector<Run> runs_;
  std::uint64_t spilled_rows_ = 0;
};

}  // namespace nearmost
