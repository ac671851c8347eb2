#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sparse/sparse_table.h"

namespace nearmost {

// What a sparse graph is built on: the cosine of rows whose coordinates are weighted by how rare
// they are. A coordinate that most rows have would otherwise decide the links, and a walk could
// not get from one row with a rare coordinate to the next.
class Rarity {
 public:
  Rarity(const StoredVectors& vectors, Job& job);

  // The row as a query. Its product with another, times that one's inverse_norm(), is their cosine.
  SparseVector as_query(const StoredVector& row, std::uint32_t position,
                        SparseBuffer& storage) const;
  // 0 for a row of zeros.
  const double& inverse_norm(std::uint32_t position) const { return inverse_norms_[position]; }

 private:
  std::size_t slot_of(std::uint32_t coordinate) const { return scatter(coordinate) >> shift_; }

  // By the hash of a coordinate. Two that share a slot only seem commoner than they are.
  std::vector<float> weights_;
  unsigned shift_ = 0;
  std::vector<double> inverse_norms_;
};

}  // namespace nearmost
