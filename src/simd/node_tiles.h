#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "simd/node_codes.h"

// Scoring many nodes against the same nodes, as a build does. A tile holds the records of 32 nodes
// side by side, four unpacked codes at a time, so that no sum crosses lanes. The queries must come
// from query_of_node(), and the scores equal those of score_nodes().
namespace nearmost::simd {

inline constexpr std::size_t kTileNodes = 32;

struct NodeTiles {
  std::byte* data = nullptr;
  std::size_t count = 0;
  std::size_t record_bytes = 0;
  bool nibbles = false;

  // Each word of codes takes a row, or two if it holds nibbles. Scales, biases and nodes follow.
  static constexpr std::size_t kRowBytes = 4 * kTileNodes;
  std::size_t words() const { return (record_bytes - sizeof(NodeFactors)) / 4; }
  std::size_t code_rows() const { return words() * (nibbles ? 2 : 1); }
  std::size_t stride() const { return (code_rows() + 3) * kRowBytes; }
  NodeTiles slice(std::size_t first, std::size_t tiles) const {
    return {data + first * stride(), tiles, record_bytes, nibbles};
  }
};

// The places past the last node score as infinity.
void fill_tiles(const NodeRecords& records, std::span<const std::uint32_t> nodes,
                const NodeTiles& tiles);

// Writes the scores of each tile whose word in `wanted` is not 0.
void score_tiles(const NodeTiles& tiles, const NodeQuery& query, const std::uint32_t* wanted,
                 float* scores);

// A query's nearest nodes, roughly and with no branch: each node competes for just one slot. The
// node at rank r so loses its slot about r times in the number of slots.
struct Slots {
  NodeQuery query;
  float* scores = nullptr;
  std::uint32_t* nodes = nullptr;
};

// Each of `all` has `turn` tiles' worth of slots. Tile i competes for number (first + i) % turn.
void compete_for_slots(const NodeTiles& tiles, std::size_t first, std::size_t turn,
                       std::span<const Slots* const> all);

}  // namespace nearmost::simd
