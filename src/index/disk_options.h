#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "disk/disk_graph.h"
#include "index/option_reader.h"

namespace nearmost {

// The checked build options of diskann.
struct DiskOptions {
  RowFormat format;
  GraphShape graph;
  std::optional<std::size_t> chunks;
  std::size_t bits = 0;  // of each chunk's code
  bool may_map = true;

  explicit DiskOptions(OptionReader& options);

  // Makes the choice of pq_chunks, if that is still open.
  DiskOptions settled(std::uint64_t rows, std::uint64_t budget) const;
  // Both need that choice made.
  DiskShape shape() const;
  OptionMap described() const;
};

}  // namespace nearmost
