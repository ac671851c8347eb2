#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "scan/part_loader.h"
#include "store/row_table.h"

namespace nearmost {

// Some rows of a column, for as long as this lives.
class LoadedRows {
 public:
  // Of a position that was asked for.
  const std::byte* row(std::uint32_t position) const;
  // Whether the row had to be read. Of rows that were read together, only the first says so.
  bool claim_read(std::uint32_t position);

 private:
  friend class RowLoader;
  LoadedRows(const Column& column, std::size_t stored_rows, std::size_t rows_per_part)
      : column_(column), stored_rows_(stored_rows), rows_per_part_(rows_per_part) {}

  std::size_t place_of(std::uint32_t position) const;

  const Column& column_;
  std::size_t stored_rows_;
  std::size_t rows_per_part_;
  std::vector<std::uint32_t> numbers_;  // of the parts, ascending
  std::vector<WantedPart> parts_;
};

// Reads scattered rows of a section that is not addressable, many in one call. Column::row() would
// read them one by one, and keep them for ever. Safe for concurrent use.
class RowLoader {
 public:
  RowLoader(const StoredRows& rows, std::shared_ptr<const Input> input, std::size_t block_bytes);

  // It keeps nothing until this is called, which must be before it is shared between threads. Later
  // calls are ignored. `tag` is as PartLoader's.
  void keep_in(const std::shared_ptr<PartCache>& cache, std::uint64_t tag);

  // How many positions one read call can take.
  std::size_t most_positions() const { return most_positions_; }
  // `column` is the section, with any rows added since. Reads count in the thread's ReadScope.
  LoadedRows load(const Column& column, std::span<const std::uint32_t> positions, Job& job) const;

 private:
  std::size_t stored_rows_;
  std::size_t rows_per_part_;
  std::size_t most_positions_;
  std::shared_ptr<const ListSource> source_;
  PartLoader parts_;
  bool keeps_ = false;
};

}  // namespace nearmost
