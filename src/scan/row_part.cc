#include "scan/row_part.h"

#include <algorithm>
#include <array>

#include "scan/bounded_part.h"

namespace nearmost {

void RowPart::scan(QueryStates queries, const ScanFilter& filter) const {
  constexpr std::size_t kMostRows = 256;
  // Several queries share each stretch of rows while it is in the cache.
  const std::size_t stretch =
      std::clamp<std::size_t>((128 << 10) / run_.scorer.codec->row_bytes(), 16, kMostRows);
  std::array<const std::byte*, kMostRows> pointers;
  std::array<std::uint32_t, kMostRows> indexes;
  std::array<float, kMostRows> distances;
  const std::size_t total = rows();
  for (std::size_t next = 0; next < total;) {
    std::size_t count = 0;
    for (; next < total && count < stretch; ++next) {
      pointers[count] = run_.row(next);
      indexes[count] = next;
      count += static_cast<std::size_t>(run_.passes(filter.rows, next));
    }
    for (QueryState* state : queries) {
      run_.scorer.score(state->query, std::span(pointers).first(count), distances.data());
      for (std::size_t i = 0; i < count; ++i) {
        if (distances[i] <= state->best.threshold()) {
          state->best.offer(run_.hit(indexes[i], distances[i]));
        }
      }
      state->stats.rows_scanned += count;
      state->stats.rows_scored += count;
    }
  }
}

void RowPart::append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const {
  const std::size_t dimension = run_.scorer.dimension();
  const std::size_t start = vectors.size();
  vectors.resize(start + rows() * dimension);
  for (std::size_t row = 0; row < rows(); ++row) {
    ids.push_back(run_.hit(row, 0).id);
    run_.scorer.codec->decode(run_.row(row), &vectors[start + row * dimension]);
  }
}

std::size_t RowPart::acceleration_bytes() const {
  return NibbleCopy::pays_for(run_) ? NibbleCopy::bytes_for(run_) : 0;
}

std::shared_ptr<const Part> RowPart::accelerated() const {
  return std::make_shared<BoundedPart>(run_);
}

}  // namespace nearmost
