#pragma once

#include <cstddef>
#include <cstdint>

#include "base/job.h"
#include "nearmost/search.h"
#include "scan/part_loader.h"
#include "train/centroids.h"

namespace nearmost {

// The power of two nearest the square root of the row count, with at least 64 rows a list.
std::size_t automatic_nlist(std::uint64_t rows);

// The centroids that rows of this metric are assigned to, and those that its queries probe.
Centroids centroids_for_rows(std::vector<float> values, std::size_t dimension, Metric metric);
Centroids centroids_for_queries(std::vector<float> values, std::size_t dimension, Metric metric);

// Scans the lists nearest each query. Without an explicit nprobe, it allows for the filter and
// then doubles the lists of each query whose result is short.
void probe_lists(const Centroids& centroids, const PartLoader& lists, std::uint64_t rows,
                 QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                 Job& job);

}  // namespace nearmost
