#include "scan/row_part.h"

#include <algorithm>
#include <array>
#include <bit>

#include "scan/bounded_part.h"

namespace nearmost {
namespace {

constexpr std::size_t kTestedTogether = 64;

}  // namespace

float RowRun::share_allowed(const RowFilter& filter, std::size_t rows) const {
  std::size_t allowed = 0;
  for (std::size_t row = 0; row < rows; ++row) allowed += passes(filter, row) ? 1 : 0;
  return static_cast<float>(allowed) / static_cast<float>(std::max<std::size_t>(rows, 1));
}

std::uint64_t RowRun::passing_from(const RowFilter& filter, std::size_t first,
                                   std::size_t count) const {
  if (filter.positions == nullptr && ids.bytes.empty() && positions.bytes.empty()) {
    return filter.ids->allowed_from(first_position + first, count);
  }
  return bits_where(count, [&](std::size_t i) { return passes(filter, first + i); });
}

// Several queries share that many while they are in the cache.
std::size_t rows_together(const Scorer& scorer) {
  return std::clamp<std::size_t>((32 << 10) / scorer.dimension(), 16,
                                 kMostRowsTogether - kTestedTogether);
}

void offer_rows(const Scorer& scorer, simd::RowPointers rows, QueryStates queries,
                FunctionRef<Hit(std::size_t index, float distance)> hit_of) {
  const auto query_at = [&](std::size_t query) -> const Query& { return queries[query]->query; };
  scorer.score({queries.size(), query_at}, rows, [&](std::size_t query, const float* distances) {
    QueryState& state = *queries[query];
    float threshold = state.best.threshold();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (distances[i] > threshold) continue;
      state.best.offer(hit_of(i, distances[i]));
      threshold = state.best.threshold();
    }
    state.stats.rows_scanned += rows.size();
    state.stats.rows_scored += rows.size();
  });
}

void RowPart::scan(QueryStates queries, const ScanFilter& filter) const {
  constexpr std::size_t kStreams = 4;
  const std::size_t stretch = rows_together(run_.scorer);
  std::array<const std::byte*, kMostRowsTogether> pointers;
  std::array<std::uint32_t, kMostRowsTogether> indexes;
  const std::size_t total = rows();
  // Memory serves several distant streams faster than one, so rows are taken from each in turn.
  const std::size_t stream_rows = ceil_div(total, kStreams);
  const std::size_t steps = filter.rows.active() ? ceil_div(total, kTestedTogether) : stream_rows;
  for (std::size_t step = 0; step < steps;) {
    std::size_t count = 0;
    const auto take = [&](std::size_t row) {
      pointers[count] = run_.row(row);
      indexes[count++] = row;
    };
    for (; step < steps && count + kStreams <= stretch; ++step) {
      if (!filter.rows.active()) {
        for (std::size_t row = step; row < total; row += stream_rows) take(row);
        continue;
      }
      const std::size_t first = step * kTestedTogether;
      std::uint64_t left =
          run_.passing_from(filter.rows, first, std::min(kTestedTogether, total - first));
      for (; left != 0; left &= left - 1) take(first + std::countr_zero(left));
    }
    offer_rows(run_.scorer, std::span(pointers).first(count), queries,
               [&](std::size_t i, float distance) { return run_.hit(indexes[i], distance); });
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
  return RoundedCopy::pays_for(run_) ? RoundedCopy::bytes_for(run_, false) : 0;
}

std::shared_ptr<const Part> RowPart::accelerated() const {
  return std::make_shared<BoundedPart>(run_, false);
}

}  // namespace nearmost
