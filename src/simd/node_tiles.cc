#include "simd/node_tiles.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/node_tiles.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

constexpr std::size_t kRowBytes = NodeTiles::kRowBytes;
// The products of this many words of nibbles fit 16 bits.
constexpr std::size_t kWordsPerWidening = 32;

// Sixteen bytes of every fourth record.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_pieces(Tag tag, const std::byte* const* records, std::size_t offset) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, reinterpret_cast<const std::int32_t*>(records[0] + offset));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_pieces(half, records + hn::MaxLanes(half), offset),
                       load_pieces(half, records, offset));
  }
}

// Vector i gets word i of those at `offset`, from as many records as there are lanes.
HWY_INLINE void transpose(const std::byte* const* records, std::size_t offset, Bytes (&words)[4]) {
  const hn::ScalableTag<std::uint64_t> wide;
  Ints pieces[4];
  NEARMOST_UNROLL
  for (std::size_t i = 0; i < 4; ++i) pieces[i] = load_pieces(I32(), records + i, offset);
  const auto finish = [&](Ints first, Ints second, Bytes* out) HWY_ATTR {
    const auto a = hn::BitCast(wide, first);
    const auto b = hn::BitCast(wide, second);
    out[0] = hn::BitCast(U8(), hn::InterleaveLower(wide, a, b));
    out[1] = hn::BitCast(U8(), hn::InterleaveUpper(wide, a, b));
  };
  finish(hn::InterleaveLower(I32(), pieces[0], pieces[1]),
         hn::InterleaveLower(I32(), pieces[2], pieces[3]), words);
  finish(hn::InterleaveUpper(I32(), pieces[0], pieces[1]),
         hn::InterleaveUpper(I32(), pieces[2], pieces[3]), words + 2);
}

template <bool kNibbles>
void fill_tile(const std::byte* const* records, std::size_t record_bytes, std::byte* tile) {
  for (std::size_t first = 0; first < kTileNodes; first += kLanes) {
    auto* row = reinterpret_cast<std::uint8_t*>(tile + 4 * first);
    const auto put = [&](Bytes values) HWY_ATTR {
      hn::StoreU(values, U8(), row);
      row += kRowBytes;
    };
    const auto put_codes = [&](Bytes codes) HWY_ATTR {
      put(kNibbles ? low_nibbles(codes) : codes);
      if (kNibbles) put(high_nibbles(codes));
    };
    for (std::size_t offset = 0; offset < record_bytes; offset += 16) {
      Bytes words[4];
      transpose(records + first, offset, words);
      put_codes(words[0]);
      put_codes(words[1]);
      if (offset + 16 == record_bytes) {
        put(words[2]);
        put(words[3]);
      } else {
        put_codes(words[2]);
        put_codes(words[3]);
      }
    }
  }
}

// Two vectors of a tile's nodes, from `part` on, against kQueries queries.
template <bool kNibbles, std::size_t kQueries>
HWY_INLINE void score_part(const NodeTiles& tiles, const std::byte* part,
                           const NodeQuery* const (&queries)[kQueries],
                           Floats (&scores)[kQueries][2]) {
  constexpr std::size_t kHalves = kNibbles ? 2 : 1;
  const std::size_t words = tiles.words();
  const std::size_t record_bytes = tiles.record_bytes;
  Ints dots[kQueries][2];
  NEARMOST_UNROLL
  for (std::size_t i = 0; i < 2 * kQueries; ++i) dots[i / 2][i % 2] = hn::Zero(I32());
  for (std::size_t word = 0; word < words;) {
    ShortSum sums[kQueries][2];
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < 2 * kQueries; ++i) sums[i / 2][i % 2].clear();
    const std::size_t end = kNibbles ? std::min(words, word + kWordsPerWidening) : word + 1;
    do {
      NEARMOST_UNROLL
      for (std::size_t half = 0; half < kHalves; ++half, part += kRowBytes) {
        const Bytes codes[2] = {load_bytes(part), load_bytes(part + kVectorBytes)};
        NEARMOST_UNROLL
        for (std::size_t q = 0; q < kQueries; ++q) {
          const Bytes weights =
              broadcast_word(queries[q]->weights + half * record_bytes + 4 * word);
          sums[q][0].add(multiply_pairs(codes[0], weights));
          sums[q][1].add(multiply_pairs(codes[1], weights));
        }
      }
    } while (++word < end);
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < 2 * kQueries; ++i) {
      dots[i / 2][i % 2] = hn::Add(dots[i / 2][i % 2], widen_pairs(sums[i / 2][i % 2].value()));
    }
  }
  NEARMOST_UNROLL
  for (std::size_t i = 0; i < 2 * kQueries; ++i) {
    const NodeQuery& query = *queries[i / 2];
    const std::byte* scales = part + i % 2 * kVectorBytes;
    const Floats product =
        hn::MulAdd(hn::ConvertTo(F32(), dots[i / 2][i % 2]), hn::Set(F32(), query.dot_weight),
                   hn::Set(F32(), query.offset));
    const Floats rest = hn::Add(load_floats(scales + kRowBytes), hn::Set(F32(), query.base));
    scores[i / 2][i % 2] = hn::MulAdd(load_floats(scales), product, rest);
  }
}

template <bool kNibbles>
void score_wanted(const NodeTiles tiles, const NodeQuery query, const std::uint32_t* wanted,
                  float* HWY_RESTRICT out) {
  for (std::size_t tile = 0; tile < tiles.count; ++tile, out += kTileNodes) {
    if (wanted[tile] == 0) continue;
    for (std::size_t first = 0; first < kTileNodes; first += 2 * kLanes) {
      Floats scores[1][2];
      score_part<kNibbles, 1>(tiles, tiles.data + tile * tiles.stride() + 4 * first, {&query},
                              scores);
      hn::StoreU(scores[0][0], F32(), out + first);
      hn::StoreU(scores[0][1], F32(), out + first + kLanes);
    }
  }
}

template <bool kNibbles>
void compete(const NodeTiles tiles, std::size_t first_tile, std::size_t turn,
             std::span<const Slots* const> all) {
  constexpr std::size_t kQueries = 4;
  for (std::size_t done = 0; done < all.size(); done += kQueries) {
    // Competing twice changes nothing.
    const Slots* some[kQueries];
    const NodeQuery* queries[kQueries];
    for (std::size_t q = 0; q < kQueries; ++q) {
      some[q] = all[std::min(done + q, all.size() - 1)];
      queries[q] = &some[q]->query;
    }
    std::size_t slot = first_tile % turn * kTileNodes;
    for (std::size_t tile = 0; tile < tiles.count; ++tile) {
      for (std::size_t first = 0; first < kTileNodes; first += 2 * kLanes, slot += 2 * kLanes) {
        const std::byte* part = tiles.data + tile * tiles.stride() + 4 * first;
        Floats scores[kQueries][2];
        score_part<kNibbles>(tiles, part, queries, scores);
        NEARMOST_UNROLL
        for (std::size_t i = 0; i < 2 * kQueries; ++i) {
          float* held = some[i / 2]->scores + slot + i % 2 * kLanes;
          auto* holders = reinterpret_cast<float*>(some[i / 2]->nodes + slot + i % 2 * kLanes);
          const Floats nodes =
              load_floats(part + tiles.stride() - kRowBytes + i % 2 * kVectorBytes);
          const Floats before = load_floats(held);
          const auto wins = hn::Lt(scores[i / 2][i % 2], before);
          hn::StoreU(hn::IfThenElse(wins, nodes, load_floats(holders)), F32(), holders);
          hn::StoreU(hn::IfThenElse(wins, scores[i / 2][i % 2], before), F32(), held);
        }
      }
      if (slot == turn * kTileNodes) slot = 0;
    }
  }
}

}  // namespace

void fill_tiles(const NodeRecords& records, std::span<const std::uint32_t> nodes,
                const NodeTiles& tiles) {
  for (std::size_t first = 0; first < nodes.size(); first += kTileNodes) {
    const std::size_t count = std::min(kTileNodes, nodes.size() - first);
    std::array<const std::byte*, kTileNodes> own;
    for (std::size_t i = 0; i < kTileNodes; ++i) {
      own[i] = records.data + nodes[first + std::min(i, count - 1)] * records.record_bytes;
    }
    std::byte* tile = tiles.data + first / kTileNodes * tiles.stride();
    (records.nibbles ? fill_tile<true> : fill_tile<false>)(own.data(), records.record_bytes, tile);
    std::byte* biases = tile + (tiles.code_rows() + 1) * kRowBytes;
    std::fill(reinterpret_cast<float*>(biases) + count,
              reinterpret_cast<float*>(biases + kRowBytes), std::numeric_limits<float>::infinity());
    std::memcpy(biases + kRowBytes, &nodes[first], 4 * count);
  }
}

void score_tiles(const NodeTiles& tiles, const NodeQuery& query, const std::uint32_t* wanted,
                 float* scores) {
  (tiles.nibbles ? score_wanted<true> : score_wanted<false>)(tiles, query, wanted, scores);
}

void compete_for_slots(const NodeTiles& tiles, std::size_t first, std::size_t turn,
                       std::span<const Slots* const> all) {
  (tiles.nibbles ? compete<true> : compete<false>)(tiles, first, turn, all);
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(fill_tiles);
void fill_tiles(const NodeRecords& records, std::span<const std::uint32_t> nodes,
                const NodeTiles& tiles) {
  HWY_DYNAMIC_DISPATCH(fill_tiles)(records, nodes, tiles);
}

HWY_EXPORT(score_tiles);
void score_tiles(const NodeTiles& tiles, const NodeQuery& query, const std::uint32_t* wanted,
                 float* scores) {
  HWY_DYNAMIC_DISPATCH(score_tiles)(tiles, query, wanted, scores);
}

HWY_EXPORT(compete_for_slots);
void compete_for_slots(const NodeTiles& tiles, std::size_t first, std::size_t turn,
                       std::span<const Slots* const> all) {
  HWY_DYNAMIC_DISPATCH(compete_for_slots)(tiles, first, turn, all);
}

}  // namespace nearmost::simd
#endif
