#pragma once

#include <cstddef>
#include <cstdint>

#include "scan/part.h"
#include "sparse/product.h"

namespace nearmost {

// One query against stored rows, by the sorted merge. It borrows everything.
struct RowScan {
  SparseVector query;
  VectorReader rows;
  const IdTable& ids;
  const RowFilter& filter;
  QueryState& state;

  bool passes(std::uint32_t position) const {
    return !filter.active() || filter.allows(ids[position], position);
  }
  float distance_to(std::uint32_t position) const {
    ++state.stats.rows_scored;
    return distance_of(merged_product(query, rows[position]));
  }
  void offer(float distance, std::uint32_t position) const {
    if (distance <= state.best.threshold()) state.best.offer({distance, position, ids[position]});
  }

  // Offers the eligible rows from `begin` to `end`.
  void scan(std::size_t begin, std::size_t end, Job& job) const;
  // Offers every eligible row.
  void scan_all(Job& job) const;
  // Whether the filter can name its rows, and they are at most one in `share`.
  bool is_narrow(std::size_t share) const {
    return ids.is_identity() && filter.count().value_or(SIZE_MAX) <= ids.size() / share;
  }
};

}  // namespace nearmost
