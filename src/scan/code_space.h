#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rank/metric.h"

namespace nearmost {

// The space that an index's codes lie in, where that is not the space of its queries. Immutable.
class CodeSpace {
 public:
  virtual ~CodeSpace() = default;

  // A multiple of 4.
  virtual std::size_t prepared_bytes() const = 0;
  // Does in `room` the work that all of a query's lists share. The values of the query that it
  // returns are those to compare with the centroids.
  virtual Query prepare(const Query& query, std::byte* room) const = 0;
  // Gives the vectors that parts decode to the index's own dimension.
  virtual void restore(std::vector<float>& /*vectors*/) const {}
};

}  // namespace nearmost
