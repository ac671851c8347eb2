#include "sparse/exact_search.h"

#include <algorithm>

#include "sparse/posting_scan.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostUnlistedRows = 128;
// Lists pass over about this many rows in the time that it takes to score one.
constexpr std::size_t kListedRowsPerScore = 256;

}  // namespace

ExactSearch ExactSearch::covering(const StoredVectors& vectors) const {
  const std::uint64_t row_bytes =
      Postings::bytes_for(ceil_div(vectors.values.size() + 1, vectors.size() + 1));
  const std::size_t rows = std::min<std::uint64_t>(vectors.size(), memory_budget_ / row_bytes);
  ExactSearch longer = *this;
  while (longer.listed() + kMostUnlistedRows < rows) {
    const auto run = std::make_shared<Run>();
    run->begin = longer.listed();
    run->end = std::min(rows, run->begin + Postings::kMostRows);
    // A run swallows those before it that are not much longer, so that there are few.
    for (; !longer.runs_.empty(); longer.runs_.pop_back()) {
      const Run& last = *longer.runs_.back();
      if (last.end - last.begin > 4 * (run->end - run->begin)) break;
      if (run->end - last.begin > Postings::kMostRows) break;
      run->begin = last.begin;
    }
    longer.runs_.push_back(run);
  }
  return longer;
}

void ExactSearch::prepare(const StoredVectors& vectors, Job& job) const {
  if (std::ranges::all_of(runs_, [](const auto& run) { return run->is_made.load(); })) return;
  vectors.preload(job);
  job.for_each(runs_.size(), [&](std::size_t number, std::size_t) {
    Run& run = *runs_[number];
    const std::scoped_lock lock(run.making);
    if (!run.is_made) run.postings.emplace(vectors, run.begin, run.end);
    run.is_made = true;
  });
}

void ExactSearch::search(const RowScan& scan, Job& job) const {
  if (scan.is_narrow(kListedRowsPerScore) || std::ranges::any_of(runs_, [&](const auto& run) {
        return may_overflow(scan.query, *run->postings);
      })) {
    scan.scan_all(job);
    return;
  }
  for (const auto& run : runs_) scan_positive_products(*run->postings, scan);
  scan.scan(listed(), scan.ids.size(), job);
  scan_other_products(scan, job);
}

// Fills a result for which too few products are positive. The other rows are at distance 0 or more,
// so each is read only if it would get in at 0.
void ExactSearch::scan_other_products(const RowScan& scan, Job& job) const {
  constexpr std::size_t kRowsBetweenChecks = 1 << 13;
  const TopK& best = scan.state.best;
  for (std::uint32_t position = 0; position < listed() && best.threshold() >= 0; ++position) {
    if ((position + 1) % kRowsBetweenChecks == 0) job.check();
    if (best.full() && best.unordered().front() < Hit{0, position, scan.ids[position]}) {
      if (scan.ids.is_identity()) return;
    } else if (scan.passes(position)) {
      const float distance = scan.distance_to(position);
      if (distance >= 0) scan.offer(distance, position);
    }
  }
}

}  // namespace nearmost
