#include "scan/bounded_part.h"

#include <algorithm>
#include <array>

#include "base/scratch.h"
#include "simd/elementwise.h"
#include "simd/quantize.h"
#include "simd/sorted_keys.h"

namespace nearmost {
namespace {

using simd::kBlockRows;
using simd::kQueriesPerPass;

// A stretch's codes stay in the second-level cache, and one pass's estimates in the first.
constexpr std::size_t kStretchBlocks = 32;
constexpr std::size_t kStretchBytes = std::size_t{192} << 10;
constexpr std::size_t kQueriesAtOnce = 128;
constexpr std::size_t kMostPostponed = 448;

// Reading a row's fine codes and not its 4-bit ones costs about this much of scoring it.
constexpr double kFineCost = 1.0 / 11;
// They are made once they would have saved scoring every row this many times.
constexpr float kScansBeforeFineCodes = 8;
// A smaller part is scanned too quickly to keep a tally that threads share.
constexpr std::size_t kLeastValuesToTally = std::size_t{1} << 16;

double survivors_of(QueryStates queries) {
  std::uint64_t sum = 0;
  // About half of those that wait get scored.
  for (const QueryState* state : queries)
    sum += state->stats.rows_scored + state->postponed.size() / 2;
  return static_cast<double>(sum);
}

}  // namespace

struct BoundedPart::Scanning {
  QueryState* state;
  QueryBound bound;
  std::size_t blocks;  // that can hold a result
};

struct BoundedPart::Workspace {
  std::vector<Scanning> scanning;
  std::vector<float> residual;
  std::vector<std::int8_t> codes;
  alignas(kCacheLine) std::array<float, kQueriesPerPass * kStretchBlocks * kBlockRows> estimates;
  std::array<std::uint32_t, kStretchBlocks * kBlockRows> selected;
  std::array<Candidate, kStretchBlocks * kBlockRows> likely;
};

// Bounds are weak on rows that all lie about as far. A plain scan of many queries then does better,
// since they share its loads, so the first few try the bounds for the rest.
void BoundedPart::scan(QueryStates queries, const ScanFilter& filter) const {
  constexpr std::size_t kLeastToTry = 32;
  constexpr std::size_t kRowsPerSurvivor = 5;
  // Below this share, the allowed rows are fewer bytes than the 4-bit codes of all.
  if (filter.narrow || (filter.share < 1.0 / 8 && queries.size() == 1)) {
    plain_.scan(queries, filter);
    return;
  }
  if (queries.size() < kLeastToTry) {
    scan_within_bounds(queries, filter);
    return;
  }
  const QueryStates trial = queries.first(kQueriesPerPass);
  if (scan_within_bounds(trial, filter) * kRowsPerSurvivor >
      filter.share * static_cast<double>(trial.size() * rows_)) {
    plain_.scan(queries.subspan(trial.size()), filter);
  } else {
    scan_within_bounds(queries.subspan(trial.size()), filter);
  }
}

double BoundedPart::scan_within_bounds(QueryStates queries, const ScanFilter& filter) const {
  const double before = survivors_of(queries);
  const Scratch<Workspace> work;
  const simd::RoundedBlocks blocks = copy_.blocks();
  const std::size_t stretch =
      std::clamp<std::size_t>(kStretchBytes / blocks.stride(), 1, kStretchBlocks);
  for (std::size_t first = 0; first < queries.size(); first += kQueriesAtOnce) {
    bind_queries(queries.subspan(first, std::min(kQueriesAtOnce, queries.size() - first)), filter,
                 *work);
    for (std::size_t block = 0; block < blocks.count; block += stretch) {
      scan_stretch(block, std::min(blocks.count, block + stretch), filter.rows, *work);
    }
  }
  const double survivors = survivors_of(queries) - before;
  tally(survivors, queries);
  return survivors;
}

void BoundedPart::tally(double survivors, QueryStates queries) const {
  if (copy_.blocks().is_fine || rows_ * plain_.run().scorer.dimension() < kLeastValuesToTally)
    return;
  // The results themselves must be scored whatever the codes.
  const double unavoidable =
      static_cast<double>(queries.front()->best.k()) + kFineCost * static_cast<double>(rows_);
  const double saving = survivors - unavoidable * static_cast<double>(queries.size());
  const float was = regret_.load(std::memory_order_relaxed);
  const float now = std::max(0.0F, was + static_cast<float>(saving));
  if (now != was) regret_.store(now, std::memory_order_relaxed);
}

std::size_t BoundedPart::acceleration_bytes() const {
  const bool is_too_rough =
      regret_.load(std::memory_order_relaxed) > kScansBeforeFineCodes * static_cast<float>(rows_);
  return is_too_rough ? RoundedCopy::bytes_for(plain_.run(), true) : 0;
}

std::shared_ptr<const Part> BoundedPart::accelerated() const {
  return std::make_shared<BoundedPart>(plain_.run(), true);
}

bool BoundedPart::rank_roughly(const Query& query, std::size_t n, std::vector<Hit>& hits) const {
  struct Work {
    std::vector<float> residual;
    std::vector<std::int8_t> codes;
    std::vector<float> estimates;
    std::vector<std::uint32_t> slots;
    std::vector<double> keys;
  };
  const Scratch<Work> work;
  const std::size_t dimension = plain_.run().scorer.dimension();
  const std::size_t padded = simd::padded_size(dimension);
  const std::optional<QueryBound> bound =
      copy_.bound(query, at_least(work->residual, padded), at_least(work->codes, padded));
  if (!bound) return false;
  const simd::RoundedBlocks blocks = copy_.blocks();
  const std::size_t places = blocks.count * kBlockRows;
  const std::span estimates(at_least(work->estimates, places), places);
  simd::estimate_rows(blocks, {&bound->codes, 1}, estimates.data());
  std::ranges::fill(estimates.subspan(rows_), kInfinity);
  std::uint32_t* slots = at_least(work->slots, places);
  const std::size_t count =
      simd::select_rows(blocks, estimates.data(), {.limit = simd::cutoff_for(estimates, n)}, slots);
  if (count < n) return false;
  double* keys = at_least(work->keys, count);
  for (std::size_t i = 0; i < count; ++i) keys[i] = simd::key_of(estimates[slots[i]], slots[i]);
  std::sort(keys, keys + count);
  hits.resize(n);
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint32_t slot = simd::node_of(keys[i]);
    hits[i] = {std::max(estimates[slot], 0.0F), copy_.row_in(slot)};
  }
  // A rounding error points in no particular direction, so little of it lies along q - x.
  const std::uint32_t last = simd::node_of(keys[n - 1]);
  const float error = bound->error + blocks.factors(last / kBlockRows).error[last % kBlockRows];
  const float noise = 2 * error * std::sqrt(hits.back().distance / static_cast<float>(dimension));
  return 8 * noise < hits.back().distance - hits.front().distance;
}

void BoundedPart::bind_queries(QueryStates queries, const ScanFilter& filter,
                               Workspace& work) const {
  const std::size_t padded = simd::padded_size(plain_.run().scorer.dimension());
  float* residual = at_least(work.residual, padded);
  std::int8_t* codes = at_least(work.codes, padded * queries.size());
  // The two streams that one query's pass begins with.
  constexpr std::size_t kFirstFetch = 3072;
  prefetch(copy_.blocks().data, kFirstFetch);
  prefetch(copy_.blocks().slice(std::min(copy_.blocks().count, kStretchBlocks) / 2, 0).data,
           kFirstFetch);
  work.scanning.clear();
  bool skips = false;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    QueryState* state = queries[i];
    if (i + 2 < queries.size()) prefetch(queries[i + 2], sizeof(QueryState));
    if (i + 1 < queries.size()) prefetch(queries[i + 1]->query.values.data(), 512);
    const std::optional<QueryBound> bound = copy_.bound(state->query, residual, codes + i * padded);
    if (!bound) {
      plain_.scan({&state, 1}, filter);
      continue;
    }
    const std::size_t blocks = copy_.blocks_within(*bound, copy_.reach(state->best.threshold()));
    if (blocks != 0) work.scanning.push_back({state, *bound, blocks});
    skips |= blocks != 0 && blocks != copy_.blocks().count;
  }
  // Queries that share a pass should need about the same blocks.
  if (skips) std::ranges::sort(work.scanning, std::greater{}, &Scanning::blocks);
}

void BoundedPart::scan_stretch(std::size_t first_block, std::size_t end_block,
                               const RowFilter& filter, Workspace& work) const {
  std::span<const Scanning> left = work.scanning;
  while (!left.empty() && left.front().blocks > first_block) {
    std::array<simd::RoundedQuery, kQueriesPerPass> pass;
    std::size_t count = 0;
    for (; count < std::min(kQueriesPerPass, left.size()) && left[count].blocks > first_block;
         ++count) {
      pass[count] = left[count].bound.codes;
    }
    const simd::RoundedBlocks blocks =
        copy_.blocks().slice(first_block, std::min(end_block, left.front().blocks) - first_block);
    simd::estimate_rows(blocks, std::span(pass).first(count), work.estimates.data());
    for (std::size_t i = 0; i < count; ++i) {
      sift(left[i], blocks, first_block * kBlockRows,
           &work.estimates[i * blocks.count * kBlockRows], filter, work);
    }
    left = left.subspan(count);
  }
}

// Rows whose estimate beats the threshold are scored at once, which keeps the threshold tight.
// The other survivors wait, and by the end most of them are out of reach.
void BoundedPart::sift(const Scanning& scanning, const simd::RoundedBlocks& blocks,
                       std::size_t first_slot, float* estimates, const RowFilter& filter,
                       Workspace& work) const {
  QueryState& state = *scanning.state;
  const QueryBound& bound = scanning.bound;
  const std::span<float> padded(estimates, blocks.count * kBlockRows);
  const std::size_t rows = std::min(padded.size(), rows_ - first_slot);
  std::ranges::fill(padded.subspan(rows), kInfinity);
  state.stats.rows_scanned += rows;

  float settled = -kInfinity;  // rows with estimates up to this have been dealt with
  const auto take = [&](const simd::Cut& cut, float likely_up_to, bool postpone_others) {
    const std::size_t selected = simd::select_rows(blocks, estimates, cut, work.selected.data());
    std::size_t likely = 0;
    for (const std::uint32_t row : std::span(work.selected).first(selected)) {
      const float estimate = estimates[row];
      if (row >= rows || estimate <= settled) continue;
      const float error = blocks.factors(row / kBlockRows).error[row % kBlockRows];
      const Candidate candidate{this, static_cast<std::uint32_t>(first_slot + row),
                                bound.floor(estimate, error)};
      if (estimate <= likely_up_to) {
        work.likely[likely++] = candidate;
      } else if (postpone_others) {
        state.postponed.push_back(candidate);
      }
    }
    if (likely != 0) settle(state, std::span(work.likely).first(likely), filter);
    settled = likely_up_to;
  };

  // Without a threshold nothing can be ruled out, so begin with the best estimates.
  for (std::size_t wanted = state.best.k() - state.best.size();
       state.best.threshold() == kInfinity && wanted < rows; wanted *= 4) {
    const float cutoff = simd::cutoff_for(padded, wanted);
    take({.limit = cutoff}, cutoff, false);
  }
  const float reach = copy_.reach(state.best.threshold());
  take(bound.cut(reach), bound.estimate_at(reach), true);
  if (state.postponed.size() > kMostPostponed) state.settle_postponed(filter);
}

void BoundedPart::settle(QueryState& state, std::span<const Candidate> candidates,
                         const RowFilter& filter) const {
  constexpr std::size_t kGroup = 32;
  std::array<const BoundedPart*, kGroup> parts;
  std::array<std::uint32_t, kGroup> rows;
  std::array<const std::byte*, kGroup> vectors;
  std::array<float, kGroup> distances;
  for (std::size_t next = 0; next < candidates.size();) {
    // Each step is a loop of its own, so that its cache misses overlap.
    const float reach = copy_.reach(state.best.threshold());
    std::size_t within = 0;
    for (; next < candidates.size() && within < kGroup; ++next) {
      if (candidates[next].floor > reach) continue;
      parts[within] = static_cast<const BoundedPart*>(candidates[next].part);
      rows[within] = candidates[next].slot;
      prefetch(&parts[within]->copy_.row_in(rows[within]));
      ++within;
    }
    for (std::size_t i = 0; i < within; ++i) rows[i] = parts[i]->copy_.row_in(rows[i]);
    std::size_t count = 0;
    for (std::size_t i = 0; i < within; ++i) {
      const RowRun& run = parts[i]->plain_.run();
      if (!run.passes(filter, rows[i])) continue;
      parts[count] = parts[i];
      rows[count] = rows[i];
      vectors[count] = run.row(rows[i]);
      prefetch(vectors[count++]);
    }
    // Each list may have a codec of its own.
    for (std::size_t first = 0, end = 0; first < count; first = end) {
      const Scorer& scorer = parts[first]->plain_.run().scorer;
      while (end < count && parts[end]->plain_.run().scorer.codec == scorer.codec) ++end;
      scorer.score(state.query, std::span(vectors).subspan(first, end - first), &distances[first]);
    }
    state.stats.rows_scored += count;
    for (std::size_t i = 0; i < count; ++i) {
      if (distances[i] <= state.best.threshold()) {
        state.best.offer(parts[i]->plain_.run().hit(rows[i], distances[i]));
      }
    }
  }
}

}  // namespace nearmost
