#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sparse/sparse_table.h"

namespace nearmost {

// For each coordinate and sign, the few rows with the greatest values there. Nothing draws a walk
// towards a coordinate that few rows have, so a graph search scores these rows as well. Immutable,
// and cheap to copy.
class Shortlists {
 public:
  Shortlists() = default;
  explicit Shortlists(const Container& container);

  // Takes in the rows from position `first` on.
  Shortlists with_rows(const StoredVectors& vectors, std::size_t first, Job& job) const;
  void save(ContainerContents& contents) const;
  void preload(Job& job) const { entries_.preload(job); }

  // Appends up to `most` positions for each of the query's entries, the greatest values first.
  void append_rows(SparseVector query, std::size_t most,
                   std::vector<std::uint32_t>& positions) const;

 private:
  Column entries_;
};

}  // namespace nearmost
