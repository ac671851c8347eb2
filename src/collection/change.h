#pragma once

#include <cstdint>
#include <vector>

#include "base/memory.h"
#include "collection/layout.h"
#include "collection/log.h"
#include "filter/cells.h"

namespace nearmost {

// What one log record says. Keys have been looked up already, so replaying it needs none, and
// killing a document twice does no harm.
struct Change {
  std::uint64_t first_doc_id = 0;
  std::vector<std::uint64_t> killed{};
  // Whole documents, in every column of the layout; empty if it adds none.
  std::vector<Cells> columns{};

  std::size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }

  // Returns where the record ends.
  std::uint64_t append_to(Log& log) const;
  static Change parse(SharedBytes payload, const Layout& layout, const Input& log);
};

}  // namespace nearmost
