#include "codec/scorer.h"

#include <algorithm>
#include <array>

#include "base/memory.h"

namespace nearmost {

void Scorer::score(const Query& query, simd::RowPointers rows, float* distances) const {
  if (codec->is_plain()) {
    score_floats(metric, query, rows, distances);
    return;
  }
  constexpr std::size_t kGroup = 4;
  thread_local std::vector<float> scratch;
  float* vectors = at_least(scratch, kGroup * dimension());
  std::array<const std::byte*, kGroup> decoded{};
  for (std::size_t first = 0; first < rows.size(); first += kGroup) {
    const std::size_t count = std::min(kGroup, rows.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      if (first + i + kGroup < rows.size()) prefetch(rows[first + i + kGroup], codec->row_bytes());
      codec->decode(rows[first + i], vectors + i * dimension());
      decoded[i] = reinterpret_cast<const std::byte*>(vectors + i * dimension());
    }
    score_floats(metric, query, std::span(decoded).first(count), distances + first);
  }
}

}  // namespace nearmost
