#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/memory.h"
#include "codec/scorer.h"
#include "scan/part.h"

namespace nearmost {

// Stored rows, back to back, and what identifies them.
struct RowRun {
  Scorer scorer;
  SharedBytes rows;
  SharedBytes ids{};        // an int64 a row; if empty, a row's id is its position
  SharedBytes positions{};  // a uint32 a row; if empty, they count up from first_position
  std::uint32_t first_position = 0;
  std::size_t memory_bytes = 0;

  std::size_t count() const { return rows.bytes.size() / scorer.codec->row_bytes(); }
  const std::byte* row(std::size_t index) const {
    return rows.bytes.data() + index * scorer.codec->row_bytes();
  }
  Hit hit(std::size_t index, float distance) const {
    const std::uint32_t position = positions.bytes.empty()
                                       ? first_position + static_cast<std::uint32_t>(index)
                                       : load<std::uint32_t>(&positions.bytes[4 * index]);
    return {distance, position,
            ids.bytes.empty() ? position : load<std::int64_t>(&ids.bytes[8 * index])};
  }
  bool passes(const RowFilter& filter, std::size_t index) const {
    if (!filter.active()) return true;
    const Hit labels = hit(index, 0);
    return filter.allows(labels.id, labels.position);
  }
  // A bit for each of up to 64 rows.
  std::uint64_t passing_from(const RowFilter& filter, std::size_t first, std::size_t count) const;
  // Of the first `rows`.
  float share_allowed(const RowFilter& filter, std::size_t rows) const;
};

// How many rows to give offer_rows() at a time.
std::size_t rows_together(const Scorer& scorer);
// Scores the rows for each query, and offers those that are near enough.
void offer_rows(const Scorer& scorer, simd::RowPointers rows, QueryStates queries,
                FunctionRef<Hit(std::size_t index, float distance)> hit_of);

// The plain scan: scores every eligible row.
class RowPart final : public Part {
 public:
  explicit RowPart(RowRun run) : run_(std::move(run)) {}

  const RowRun& run() const { return run_; }

  std::size_t rows() const override { return run_.count(); }
  std::size_t memory_bytes() const override { return sizeof *this + run_.memory_bytes; }
  void scan(QueryStates queries, const ScanFilter& filter) const override;
  float share_allowed(const RowFilter& filter) const override {
    return run_.share_allowed(filter, rows());
  }
  void append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const override;
  std::size_t acceleration_bytes() const override;
  std::shared_ptr<const Part> accelerated() const override;

 private:
  RowRun run_;
};

}  // namespace nearmost
