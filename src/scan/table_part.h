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
  void scan(QueryStates queries, const ScanFilter& filter) const final;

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
  TablePart(RowRun run, std::size_t rows, std::size_t columns, simd::Lookup lookup);

  virtual void bind(const Query& query, Binding& binding) const = 0;
  virtual void score(Binding& binding, std::span<const std::uint32_t> rows,
                     float* distances) const = 0;

  const RowRun& run() const { return run_; }
  const simd::TableBlocks& blocks() const { return blocks_; }
  std::size_t table_bytes() const { return run_.memory_bytes + memory_.size(); }
  std::byte* first_code(std::size_t row) { return memory_.data() + blocks_.code_offset(row); }
  void set_factor(std::size_t row, std::size_t factor, float value) {
    store(value, memory_.data() + blocks_.factor_offset(row, factor));
  }

 private:
  struct Workspace;

  void sift(QueryState& state, std::size_t first_row, std::span<float> floors,
            const RowFilter& filter, Workspace& work) const;
  void score_all(QueryState& state, std::span<const std::uint32_t> rows, Binding& binding) const;
  void offer(QueryState& state, std::span<const std::uint32_t> rows, const float* floors,
             Binding& binding) const;

  RowRun run_;
  std::size_t rows_;
  simd::TableBlocks blocks_;
  Buffer memory_;
};

}  // namespace nearmost
