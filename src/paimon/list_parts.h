#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "paimon/list_table.h"
#include "scan/list_source.h"

namespace nearmost::paimon {

// Cuts a file's lists into parts that each fit one read call, and finds each part's ids. Most
// lists are one part. Safe for concurrent use.
class ListParts {
 public:
  // The stored size of a list is taken to be its id prefix, its ids and `row_bytes` a row.
  ListParts(std::shared_ptr<const Input> input, std::vector<ListEntry> table,
            std::size_t row_bytes);

  std::size_t list_count() const { return table_.size(); }
  const ListEntry& entry(std::size_t list) const { return table_[list]; }
  bool is_streamed(std::size_t list) const { return whole_bytes(list) > kMostBytesPerRead - 64; }
  std::size_t parts_in(std::size_t list) const;
  std::size_t first_row(PartId part) const { return part.index * rows_per_part_; }
  PartSize size_of(PartId part) const;

  // Where a list keeps its id prefix and its ids.
  struct IdPlace {
    std::uint64_t prefix;
    std::uint64_t ids;
  };

  // For a streamed list, the extent of one part's ids, and those ids from its bytes.
  Extent id_extent(PartId part, IdPlace place) const;
  std::vector<std::int64_t> decode(PartId part, IdPlace place,
                                   std::span<const std::byte> bytes) const;

 private:
  // Where a part's ids begin, and the id before them.
  struct Cut {
    std::uint64_t offset;
    std::int64_t previous;
  };

  std::uint64_t whole_bytes(std::size_t list) const;
  const std::vector<Cut>& cuts_of(std::size_t list, IdPlace place) const;

  std::shared_ptr<const Input> input_;
  std::vector<ListEntry> table_;
  std::size_t row_bytes_;
  std::size_t rows_per_part_;
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::vector<Cut>> cuts_;
};

}  // namespace nearmost::paimon
