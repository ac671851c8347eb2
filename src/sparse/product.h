#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sparse/sparse_table.h"

// Sparse inner products. Both ways add the same products in the same order, in double precision, so
// they agree to the last bit.
namespace nearmost {

// One pass over two ascending lists of coordinates.
double merged_product(SparseVector vector, const StoredVector& row);

// One vector in a hash table, for its products with many rows. A product then takes time in
// proportion to the row alone, and no step of it waits for the one before.
class HashedVector {
 public:
  // Copies the vector.
  void assign(SparseVector vector);
  double product(const StoredVector& row);

 private:
  struct Entry {
    std::uint32_t coordinate = 0;
    float value = 0;
    std::uint32_t slot = 0;
  };

  std::vector<Entry> entries_;
  std::vector<std::uint16_t> slots_;  // 0, or 1 + the index of an entry
  std::vector<std::uint16_t> suspects_;
  unsigned shift_ = 0;
};

// The distance that belongs to a product. Fails if it is not finite.
float distance_of(double product);

}  // namespace nearmost
