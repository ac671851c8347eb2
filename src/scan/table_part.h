#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"
#include "scan/row_part.h"
#include "simd/table_blocks.h"

namespace nearmost {

// A scan in two steps: byte tables give each row a floor, and the rows whose floor is within the
// threshold are scored. A floor need not be a proof, since QueryState::doubted covers the rest.
class TablePart : public Part {
 public:
  std::size_t rows() const final { return rows_; }
  std::size_t memory_bytes() const final {
    return sizeof *this + run_.memory_bytes + memory_.size();
  }
  void prefetch_start() const final;
  void scan(QueryStates queries, const ScanFilter& filter) const final;
  float share_allowed(const RowFilter& filter) const final {
    return run_.share_allowed(filter, rows_);
  }

 protected:
  static constexpr std::size_t kMostScoredAtOnce = 16;

  // One query against this part. It is reused, for its buffers.
  struct Binding {
    simd::TableQuery lookups;
    float term = 0;  // what the query adds to every distance
    std::vector<float> residual;
    std::vector<float> decoded;
    std::vector<std::int8_t> weights;
    std::vector<std::uint8_t> tables;
  };

  // `run` identifies the rows. The blocks start as zeros, for the subclass to fill.
  TablePart(RowRun run, std::size_t rows, std::size_t columns, simd::Lookup lookup,
            std::span<const float> centre);

  virtual void bind(const Query& query, Binding& binding) const = 0;
  virtual void score(Binding& binding, std::span<const std::uint32_t> rows,
                     float* distances) const = 0;

  const RowRun& run() const { return run_; }
  const simd::TableBlocks& blocks() const { return blocks_; }
  std::span<const float> centre() const { return memory_.as<float>().first(dimension_); }
  std::byte* first_code(std::size_t row) { return block_memory() + blocks_.code_offset(row); }
  void set_factor(std::size_t row, std::size_t factor, float value) {
    store(value, block_memory() + blocks_.factor_offset(row, factor));
  }

 private:
  struct Workspace;

  std::size_t centre_bytes() const { return round_up(dimension_ * sizeof(float), kCacheLine); }
  std::byte* block_memory() const { return memory_.data() + centre_bytes(); }
  void sift(QueryState& state, std::size_t first_row, std::span<float> floors,
            const RowFilter& filter, Workspace& work) const;
  void score_all(QueryState& state, std::span<const std::uint32_t> rows, Binding& binding) const;
  void offer(QueryState& state, std::span<const std::uint32_t> rows, const float* floors,
             Binding& binding) const;

  std::size_t rows_;
  std::size_t dimension_;
  simd::TableBlocks blocks_;
  Buffer memory_;  // the centre, then the blocks: the order that a scan reads them in
  RowRun run_;
};

}  // namespace nearmost
