#include "store/gather.h"

#include <algorithm>

#include "io/output.h"

namespace nearmost {
namespace {

Buffer gather_in_memory(const Column& column, std::span<const std::uint32_t> rows, Job& job) {
  Buffer gathered(rows.size() * column.row_bytes());
  job.for_ranges(rows.size(), 8 * rows_per_task(column.row_bytes()),
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   copy_rows(column, rows.subspan(begin, end - begin),
                             gathered.data() + begin * column.row_bytes());
                 });
  return gathered;
}

}  // namespace

void copy_rows(const Column& column, std::span<const std::uint32_t> rows, std::byte* out) {
  const std::size_t bytes = column.row_bytes();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + 6 < rows.size()) prefetch(column.row(rows[i + 6]), std::min<std::size_t>(bytes, 512));
    std::copy_n(column.row(rows[i]), bytes, out + i * bytes);
  }
}

Column gather_rows(const Column& column, std::span<const std::uint32_t> rows, std::uint64_t budget,
                   Job& job) {
  const std::size_t bytes = column.row_bytes();
  if (!column.is_addressable()) {
    // Read in order, it takes few calls, and the file's section keeps none of it.
    Spool copy(budget, column.bytes());
    column.stream([&](std::span<const std::byte> piece) { copy.write(piece); }, job);
    return gather_rows({copy.contents(), bytes}, rows, budget, job);
  }
  if (rows.size() * bytes <= budget) {
    return {SharedBytes::of(gather_in_memory(column, rows, job)), bytes};
  }
  Spool spool(0);
  const std::size_t step = 8 * rows_per_task(bytes);
  for (std::size_t first = 0; first < rows.size(); first += step) {
    const auto some = rows.subspan(first, std::min(step, rows.size() - first));
    spool.write(gather_in_memory(column, some, job).bytes());
  }
  return {spool.contents(), bytes};
}

}  // namespace nearmost
