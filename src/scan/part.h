#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"
#include "nearmost/search.h"
#include "rank/id_filter.h"
#include "rank/metric.h"
#include "rank/top_k.h"
#include "scan/target_rules.h"

namespace nearmost {

class Part;

// A row that a scan could not rule out, and that is unlikely to be a result.
struct Candidate {
  const Part* part = nullptr;
  std::uint32_t slot = 0;
  float floor = 0;  // a lower bound on its distance, in the part's own terms
};

// A row that scored better than the statistical floor that might have ruled it out.
struct DoubtedHit {
  Hit hit;
  float floor = 0;
};

// One query on its way through a search. One thread uses it at a time, so it shares no cache line.
struct alignas(kCacheLine) QueryState {
  Query query;
  TopK best;
  SearchStats stats;
  TargetRules rules;
  // Set by the search, and 0 until then. See Remoteness.
  float reach = 0;
  // The share of its first list that the filter allows, if the ScanFilter asks for that.
  float first_list_share = 0;
  // The ascending positions of a row that stands in as this query, and of its copies. A graph walk
  // must not pass through them.
  std::span<const std::uint32_t> hidden;
  // Left until the scan's end, when the threshold is tightest. Their parts must live until then.
  std::vector<Candidate> postponed;
  // Whether these were scored depends on the order of the scan, so they set no threshold.
  std::vector<DoubtedHit> doubted;

  void start(const Query& target, std::size_t k, float radius = kInfinity) {
    query = target;
    best.reset(k, radius);
    stats = {};
    rules = {};
    reach = first_list_share = 0;
    hidden = {};
    postponed.clear();
    doubted.clear();
  }

  double widening() const { return rules.widening_at(reach); }
  bool hides(std::uint32_t position) const { return std::ranges::binary_search(hidden, position); }

  // Takes over what another thread found for the same query.
  void absorb(const QueryState& other) {
    for (const Hit& hit : other.best.unordered()) best.offer(hit);
    postponed.insert(postponed.end(), other.postponed.begin(), other.postponed.end());
    doubted.insert(doubted.end(), other.doubted.begin(), other.doubted.end());
    stats.rows_scanned += other.stats.rows_scanned;
    stats.rows_scored += other.stats.rows_scored;
  }

  void settle_postponed(const RowFilter& filter);

  // After a scan, takes the doubted hits that it would have scored in any order.
  void admit_doubted() {
    const float threshold = best.threshold();
    for (const DoubtedHit& one : doubted) {
      if (one.floor <= threshold) best.offer(one.hit);
    }
    doubted.clear();
  }
};

using QueryStates = std::span<QueryState* const>;

struct ScanFilter {
  RowFilter rows;
  // So few rows pass that it is cheaper to test them all first than to scan them all first.
  bool narrow = false;
  bool measures_share = false;
  double share = 1;  // of the rows that pass, as far as is known

  ScanFilter() = default;
  ScanFilter(const RowFilter& filter, std::uint64_t row_count)
      : rows(filter),
        narrow(filter.count().value_or(row_count) < row_count / 16),
        share(filter.share_of(row_count)) {}
};

// States that are kept between calls, for their buffers.
class QueryBatch {
 public:
  QueryStates resize(std::size_t count) {
    at_least(states_, count);
    pointers_.resize(count);
    for (std::size_t i = 0; i < count; ++i) pointers_[i] = &states_[i];
    return pointers_;
  }

 private:
  std::vector<QueryState> states_;
  std::vector<QueryState*> pointers_;
};

// Some rows of one list, in the form that a scan reads. Immutable and safe for concurrent use.
class Part {
 public:
  virtual ~Part() = default;

  virtual std::size_t rows() const = 0;
  // The memory that it keeps alive, apart from a mapped file.
  virtual std::size_t memory_bytes() const = 0;

  // Starts fetching what a scan reads first.
  virtual void prefetch_start() const {}
  // Offers its rows to each query, or postpones them.
  virtual void scan(QueryStates queries, const ScanFilter& filter) const = 0;
  // Settles postponed candidates. They come from parts of this kind, not only from this one.
  virtual void settle(QueryState& /*state*/, std::span<const Candidate> /*candidates*/,
                      const RowFilter& /*filter*/) const {}

  virtual float share_allowed(const RowFilter& filter) const = 0;
  // Appends its ids and its decoded vectors.
  virtual void append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const = 0;

  // A part may have a faster form, which gives the same results for this much more memory.
  virtual std::size_t acceleration_bytes() const { return 0; }
  virtual std::shared_ptr<const Part> accelerated() const { return nullptr; }
  // Making it costs about as much as 24 plain scans.
  virtual std::size_t queries_to_repay_acceleration() const { return 24; }

  // Counts the queries that have come to this part, these included.
  std::uint64_t count_uses(std::uint64_t queries) const { return uses_ += queries; }

 private:
  mutable std::atomic<std::uint64_t> uses_ = 0;
};

inline void QueryState::settle_postponed(const RowFilter& filter) {
  if (postponed.empty()) return;
  postponed.front().part->settle(*this, postponed, filter);
  postponed.clear();
}

}  // namespace nearmost
