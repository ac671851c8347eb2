#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/job.h"
#include "scan/part_loader.h"

namespace nearmost {

// Ends the lists of a query that has fewer than the others.
inline constexpr std::uint32_t kNoList = UINT32_MAX;

// Scans `lists`, which is [queries][n] with each query's most promising list first. Each list is
// read once, and serves all its queries while it is in the CPU's cache. No result depends on the
// number of threads, on the other queries, or on what was cached.
void scan_lists(const PartLoader& loader, QueryStates queries, std::span<const std::uint32_t> lists,
                const ScanFilter& filter, Job& job);

}  // namespace nearmost
