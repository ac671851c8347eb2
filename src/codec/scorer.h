#pragma once

#include <cstddef>
#include <memory>

#include "codec/codec.h"
#include "rank/metric.h"

namespace nearmost {

// A metric on stored rows: the distance is that of the decoded vector.
struct Scorer {
  Metric metric = Metric::l2;
  std::shared_ptr<const Codec> codec;

  std::size_t dimension() const { return codec->dimension(); }
  void score(const Query& query, simd::RowPointers rows, float* distances) const;
  // For at most kMostRowsTogether rows.
  void score(const QueryList& queries, simd::RowPointers rows, TakeDistances take) const;
};

}  // namespace nearmost
