#pragma once

#include <cstddef>
#include <cstdint>

#include "base/job.h"
#include "nearmost/search.h"
#include "scan/code_space.h"
#include "scan/part_loader.h"
#include "train/centroids.h"

namespace nearmost {

// The power of two nearest the square root of the row count, with at least 64 rows a list.
std::size_t automatic_nlist(std::uint64_t rows);

// The centroids that rows of this metric are assigned to, and those that its queries probe.
Centroids centroids_for_rows(std::vector<float> values, std::size_t dimension, Metric metric);
Centroids centroids_for_queries(std::vector<float> values, std::size_t dimension, Metric metric);

// Rejects the number of a list that isn't there.
void check_list_number(std::size_t list, std::size_t list_count);

struct InvertedLists {
  const Centroids& centroids;
  const PartLoader& parts;
  std::uint64_t rows = 0;
  // Null if the parts take queries as they are.
  const CodeSpace* code_space = nullptr;
};

// Scans the lists nearest each query, or all of them for a linear search. Without an explicit
// nprobe, it allows for the filter and then doubles the lists of each query whose result is short.
// Queries with a list_margin, which must be the same for all, stop short of nprobe where they can.
void probe_lists(const InvertedLists& lists, QueryStates queries, const SearchOptions& options,
                 const RowFilter& filter, Job& job);

}  // namespace nearmost
