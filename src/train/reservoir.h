#pragma once

#include <cstddef>
#include <cstdint>

#include "base/memory.h"
#include "base/random.h"
#include "nearmost/rows.h"

namespace nearmost {

// A uniform sample of a stream of rows, which doesn't depend on where the batches are cut.
class Reservoir {
 public:
  Reservoir(std::size_t dimension, std::size_t capacity)
      : dimension_(dimension), capacity_(capacity) {}

  void add(Rows rows);
  std::uint64_t rows_seen() const { return seen_; }
  Rows sample() const;

 private:
  std::size_t dimension_;
  std::size_t capacity_;
  std::uint64_t seen_ = 0;
  Buffer values_;
  Random random_{1234};
};

}  // namespace nearmost
