#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "scan/rounded_copy.h"
#include "scan/row_part.h"

namespace nearmost {

// The bounded scan: reads rounded rows, and scores only the rows that they cannot rule out. Its
// results are those of the plain scan, bit for bit.
class BoundedPart final : public Part {
 public:
  BoundedPart(const RowRun& run, bool is_fine)
      : plain_(run), copy_(run, is_fine), rows_(run.count()) {}

  std::size_t rows() const override { return rows_; }
  std::size_t memory_bytes() const override {
    return plain_.memory_bytes() + RoundedCopy::bytes_for(plain_.run(), copy_.blocks().is_fine);
  }
  void prefetch_start() const override {
    prefetch(this, sizeof *this);
    copy_.prefetch_start();
  }
  void scan(QueryStates queries, const ScanFilter& filter) const override;
  void settle(QueryState& state, std::span<const Candidate> candidates,
              const RowFilter& filter) const override;
  float share_allowed(const RowFilter& filter) const override {
    return plain_.share_allowed(filter);
  }
  void append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const override {
    plain_.append_to(ids, vectors);
  }

  // Fine codes, once these have proved too rough.
  std::size_t acceleration_bytes() const override;
  std::shared_ptr<const Part> accelerated() const override;
  std::size_t queries_to_repay_acceleration() const override { return 256; }

  // For l2 and a few thousand rows: writes the n with the lowest estimates, in order, and scores
  // none. Returns false if the estimates are too rough to tell those rows apart.
  bool rank_roughly(const Query& query, std::size_t n, std::vector<Hit>& hits) const;

 private:
  struct Scanning;
  struct Workspace;

  // Returns about how many rows the bounds left to score.
  double scan_within_bounds(QueryStates queries, const ScanFilter& filter) const;
  void tally(double survivors, QueryStates queries) const;
  void bind_queries(QueryStates queries, const ScanFilter& filter, Workspace& work) const;
  void scan_stretch(std::size_t first_block, std::size_t end_block, const RowFilter& filter,
                    Workspace& work) const;
  void sift(const Scanning& scanning, const simd::RoundedBlocks& blocks, std::size_t first_slot,
            float* estimates, const RowFilter& filter, Workspace& work) const;

  RowPart plain_;
  RoundedCopy copy_;
  std::size_t rows_;
  // What fine codes would have saved lately, in rows scored. It may miss concurrent updates.
  mutable std::atomic<float> regret_ = 0;
};

}  // namespace nearmost
