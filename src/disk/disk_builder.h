#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/function_ref.h"
#include "disk/disk_graph.h"
#include "store/id_table.h"

namespace nearmost {

// Checked rows that can be gone through in order, several times.
struct RowStream {
  const IdTable& ids;
  // May copy them to `room`.
  FunctionRef<Rows(std::size_t first, std::size_t count, Buffer& room)> read;
};

// Keeps to about three quarters of the budget, if that leaves 64 bytes a row and some megabytes;
// what doesn't fit lies in temporary files. The result is the same at any thread count.
std::shared_ptr<const DiskGraph> build_disk_graph(const RowStream& rows, const DiskShape& shape,
                                                  std::uint64_t budget, Job& job);

}  // namespace nearmost
