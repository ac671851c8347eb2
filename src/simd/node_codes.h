#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Scoring the codes of scattered graph nodes. A record is whole cache lines: codes, then its
// NodeFactors. A code byte holds one code of 7 bits, or two of 4.
namespace nearmost::simd {

struct NodeFactors {
  float scale = 0;
  float bias = 0;
};

struct NodeRecords {
  const std::byte* data = nullptr;
  std::size_t record_bytes = 0;
  bool nibbles = false;
};

// score = base + bias_weight * bias + scale * (dot_weight * <weights, codes> + offset)
struct NodeQuery {
  // One for each byte of a record, and zero over the factors. With nibbles those are for the low
  // ones, and as many follow for the high ones.
  const std::int8_t* weights = nullptr;
  float base = 0;
  float bias_weight = 0;
  float dot_weight = 0;
  float offset = 0;
};

// How many values past the last score may be overwritten.
inline constexpr std::size_t kScoreSlack = 3;

void score_nodes(const NodeRecords& records, const NodeQuery& query,
                 std::span<const std::uint32_t> nodes, float* scores);

// The squared distance from a node. It borrows `weights`, which has room for two records.
NodeQuery query_of_node(const NodeRecords& records, std::uint32_t node, std::int8_t* weights);

}  // namespace nearmost::simd
