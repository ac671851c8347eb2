#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "graph/cells.h"
#include "graph/walk_space.h"
#include "io/checksum.h"

// Joins dense rows to the builder.
namespace nearmost {

class ColumnIdentity final : public RowIdentity {
 public:
  explicit ColumnIdentity(const Column& column) : column_(column) {}

  std::uint64_t fingerprint(std::uint32_t position) const override {
    return checksum(row(position));
  }
  bool same(std::uint32_t position, std::uint32_t other) const override {
    return std::ranges::equal(row(position), row(other));
  }

 private:
  std::span<const std::byte> row(std::uint32_t position) const {
    return {column_.row(position), column_.row_bytes()};
  }

  const Column& column_;
};

// As link_rows(). A bulk build is quicker if it is given cells.
Graph linked(Graph graph, const WalkSpace& space, const GraphShape& shape,
             std::span<const std::uint32_t> originals, const Cells* cells, Job& job);

}  // namespace nearmost
