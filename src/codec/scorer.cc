#include "codec/scorer.h"

#include <algorithm>
#include <array>

#include "base/memory.h"

namespace nearmost {
namespace {

// One query decodes only this many rows at a time, which then stay in the first-level cache.
constexpr std::size_t kGroup = 4;

// Decodes `count` of the rows, and fetches the next few. The result lasts until the next call.
simd::RowPointers decode(const Codec& codec, simd::RowPointers rows, std::size_t count) {
  thread_local std::vector<float> scratch;
  thread_local std::array<const std::byte*, kMostRowsTogether> decoded;
  float* vector = at_least(scratch, count * codec.dimension());
  for (std::size_t i = 0; i < count; ++i, vector += codec.dimension()) {
    if (i + kGroup < rows.size()) prefetch(rows[i + kGroup], codec.row_bytes());
    codec.decode(rows[i], vector);
    decoded[i] = reinterpret_cast<const std::byte*>(vector);
  }
  return std::span(decoded).first(count);
}

}  // namespace

void Scorer::score(const Query& query, simd::RowPointers rows, float* distances) const {
  if (const auto element = codec->element()) {
    score_floats(metric, query, rows, distances, *element);
    return;
  }
  for (std::size_t first = 0; first < rows.size(); first += kGroup) {
    const std::size_t count = std::min(kGroup, rows.size() - first);
    score_floats(metric, query, decode(*codec, rows.subspan(first), count), distances + first);
  }
}

void Scorer::score(const QueryList& queries, simd::RowPointers rows, TakeDistances take) const {
  if (queries.count != 1) {
    score_floats(metric, queries, codec->is_plain() ? rows : decode(*codec, rows, rows.size()),
                 take);
    return;
  }
  std::array<float, kMostRowsTogether> distances;
  score(queries.at(0), rows, distances.data());
  take(0, distances.data());
}

}  // namespace nearmost
