#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/memory.h"
#include "scan/row_part.h"
#include "simd/rounded_blocks.h"

namespace nearmost {

// One query against one RoundedCopy. A row's *floor* is a proven lower bound, and a threshold's
// *reach* is the floor beyond which a row's FP32 distance must exceed that threshold.
//
// With z the query and r a row, both less the centre, and hats for their decoded codes:
//   l2             |z - r| >= |z^ - r^| - |z - z^| - |r - r^|
//   inner_product  -<q, r> >= -<q^, r^> - |q - q^| |r^| - |q| |r - r^|
// cosine is l2 between unit vectors, and mips_l2 is at least twice cosine while it is below 2.
// Every term is loosened by more than FP32 rounding can move it.
struct QueryBound {
  simd::RoundedQuery codes;
  bool by_dot = false;
  float error = 0;   // l2: |z - z^|
  float length = 0;  // l2: |z|, rounded down; inner product: |q|, rounded up

  float floor(float estimate, float row_error) const {
    if (by_dot) return estimate - length * row_error;
    return std::sqrt(std::max(estimate, 0.0F)) - error - row_error;
  }
  // The floor of every row no longer than this.
  float floor_within(float row_length) const;
  simd::Cut cut(float reach) const;
  // The estimate of a row that lies just at this reach.
  float estimate_at(float reach) const { return by_dot ? reach : reach * reach; }
};

// 4-bit codes of a run's rows, or *fine* ones of 6 bits, each with its exact rounding error. Rows
// sit in *slots*, farthest from their centre first, so that a far query can skip the rest from some
// block on.
class RoundedCopy {
 public:
  static bool pays_for(const RowRun& run);
  static std::size_t bytes_for(const RowRun& run, bool is_fine);

  RoundedCopy(const RowRun& run, bool is_fine);

  simd::RoundedBlocks blocks() const {
    return {blocks_.data(), longest_.size(), simd::RoundedBlocks::groups_for(centre_.size()),
            is_fine_};
  }
  void prefetch_start() const;
  const std::uint32_t& row_in(std::size_t slot) const { return row_in_slot_[slot]; }

  // Both work arrays are simd::padded_size() long, and the bound borrows `codes`. There is none
  // for a query too large or too small to reason about.
  std::optional<QueryBound> bound(const Query& query, float* residual, std::int8_t* codes) const;
  float reach(float threshold) const;
  // How many leading blocks can hold a row within this reach.
  std::size_t blocks_within(const QueryBound& bound, float reach) const;

 private:
  struct Coded;

  bool uses_unit_vectors() const { return metric_ == Metric::cosine || metric_ == Metric::mips_l2; }
  std::optional<float> scale_of(float squared_norm) const;
  void find_centre(const RowRun& run);
  Coded encode(const float* vector, float* residual, std::int8_t* codes) const;

  Metric metric_;
  bool is_fine_;
  float slack_;  // relative; more than the rounding error of any sum of this many terms
  std::vector<float> centre_;
  std::vector<float> origin_;  // zeros, for inner product, whose queries are not centred
  float centre_length_ = 0;
  Buffer blocks_;
  std::vector<std::uint32_t> row_in_slot_;
  std::vector<float> longest_;  // of each block's rows
};

}  // namespace nearmost
