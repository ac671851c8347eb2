#include "sparse/row_scan.h"

namespace nearmost {

void RowScan::scan(std::size_t begin, std::size_t end, Job& job) const {
  constexpr std::size_t kRowsBetweenChecks = 1 << 13;
  for (std::size_t position = begin; position < end; ++position) {
    if ((position + 1) % kRowsBetweenChecks == 0) job.check();
    if (passes(position)) offer(distance_to(position), position);
  }
  state.stats.rows_scanned += end - begin;
}

void RowScan::scan_all(Job& job) const {
  if (!is_narrow(16)) {
    scan(0, ids.size(), job);
    return;
  }
  state.stats.plan = Plan::filtered_scan;
  filter.ids->for_each([&](std::int64_t id) {
    if (static_cast<std::uint64_t>(id) < ids.size()) scan(id, id + 1, job);
  });
}

}  // namespace nearmost
