#include "simd/rounded_blocks.h"

#include <algorithm>
#include <bit>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/rounded_blocks.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

constexpr std::size_t kVectorsPerBlock = kBlockRows / kLanes;
// Memory needs a few kilobytes of requests in flight to reach its bandwidth.
constexpr std::size_t kPrefetchDistance = 4096;

// The same kVectors vectors of rows in each of kBlocks blocks, against kQueries queries. Unpacked
// codes and broadcast words are each used several times, and the 16-bit sums stay in registers.
template <bool kFine, std::size_t kQueries, std::size_t kBlocks, std::size_t kVectors>
struct Tile {
  static constexpr std::size_t kGroupBytes = group_bytes(kFine);
  // A group adds four products to each 16-bit sum.
  static constexpr std::size_t kGroupsPerWidening =
      INT16_MAX / (4 * greatest_code(kFine) * kGreatestQueryCode);
  static constexpr std::size_t kWidth = kBlocks * kVectors;

  // Written out, since GCC compiles an implicit constructor for no target.
  HWY_INLINE Tile() {}

  const std::byte* codes[kBlocks];
  const std::int8_t* words[kQueries];
  Ints dots[kQueries][kWidth];

  // Kept out of line: inlined, GCC gives the registers to `dots` and spills the sums.
  HWY_NOINLINE void multiply(std::size_t groups) {
    add_groups<true>(0, std::min(groups, kGroupsPerWidening));
    for (std::size_t first = kGroupsPerWidening; first < groups; first += kGroupsPerWidening) {
      asm volatile("" ::: "memory");
      add_groups<false>(first, std::min(groups, first + kGroupsPerWidening));
    }
  }

  template <bool kFirst>
  HWY_INLINE void add_groups(std::size_t group, std::size_t end) {
    ShortSum sums[kQueries][kWidth];
    NEARMOST_UNROLL
    for (std::size_t q = 0; q < kQueries; ++q) {
      NEARMOST_UNROLL
      for (std::size_t v = 0; v < kWidth; ++v) sums[q][v].clear();
    }
    do {
      for (const std::byte* block : codes) {
        for (std::size_t plane = 0; plane < kGroupBytes; plane += kPlaneBytes) {
          prefetch(block + group * kGroupBytes + plane + kPrefetchDistance,
                   kVectors * kVectorBytes);
        }
      }
      add_half<false>(group, sums);
      add_half<true>(group, sums);
    } while (++group < end);
    NEARMOST_UNROLL
    for (std::size_t q = 0; q < kQueries; ++q) {
      NEARMOST_UNROLL
      for (std::size_t v = 0; v < kWidth; ++v) {
        const Ints wide = widen_pairs(sums[q][v].value());
        dots[q][v] = kFirst ? wide : hn::Add(dots[q][v], wide);
      }
    }
  }

  template <bool kHigh>
  HWY_INLINE void add_half(std::size_t group, ShortSum (&sums)[kQueries][kWidth]) const {
    NEARMOST_UNROLL
    for (std::size_t pair = 0; pair < kWidth; pair += 2) {
      Bytes rounded[2];
      NEARMOST_UNROLL
      for (std::size_t v = pair; v < pair + 2; ++v) {
        const Bytes packed =
            load_bytes(codes[v / kVectors] + group * kGroupBytes +
                       (kFine && kHigh ? kPlaneBytes : 0) + v % kVectors * kVectorBytes);
        if constexpr (kFine) {
          rounded[v - pair] = packed;
        } else {
          rounded[v - pair] = kHigh ? high_nibbles(packed) : low_nibbles(packed);
        }
      }
      NEARMOST_UNROLL
      for (std::size_t q = 0; q < kQueries; ++q) {
        const Bytes word = broadcast_word(words[q] + 8 * group + (kHigh ? 4 : 0));
        NEARMOST_UNROLL
        for (std::size_t v = pair; v < pair + 2; ++v) {
          sums[q][v].add(multiply_pairs(rounded[v - pair], word));
        }
      }
    }
  }
};

HWY_INLINE Floats estimate_of(const RoundedQuery& query, const BlockFactors& factors,
                              std::size_t row, Ints dots) {
  const Floats product =
      hn::MulAdd(load_floats(&factors.step[row]), hn::ConvertTo(F32(), dots),
                 hn::Mul(load_floats(&factors.low[row]), hn::Set(F32(), query.code_sum)));
  const Floats rest = hn::MulAdd(load_floats(&factors.norm[row]), hn::Set(F32(), query.norm_weight),
                                 hn::Set(F32(), query.base));
  return hn::MulAdd(product, hn::Set(F32(), query.dot_weight), rest);
}

// One query is bound by memory, which serves two distant streams faster than one. An odd block out
// is simply done twice.
template <bool kFine, std::size_t kQueries>
void estimate_for(const RoundedBlocks blocks, const RoundedQuery* HWY_RESTRICT queries,
                  float* HWY_RESTRICT out) {
  constexpr std::size_t kStreams = kQueries == 1 ? 2 : 1;
  constexpr std::size_t kVectors = std::min<std::size_t>(kVectorsPerBlock, kQueries <= 2 ? 4 : 2);
  Tile<kFine, kQueries, kStreams, kVectors> tile;
  NEARMOST_UNROLL
  for (std::size_t q = 0; q < kQueries; ++q) tile.words[q] = queries[q].codes;
  for (std::size_t step = 0; step < ceil_div(blocks.count, kStreams); ++step) {
    const auto block_of = [&](std::size_t stream) { return step + stream * (blocks.count / 2); };
    for (std::size_t first = 0; first < kBlockRows; first += kVectors * kLanes) {
      NEARMOST_UNROLL
      for (std::size_t s = 0; s < kStreams; ++s) {
        tile.codes[s] = blocks.data + block_of(s) * blocks.stride() + 4 * first;
      }
      tile.multiply(blocks.groups);
      NEARMOST_UNROLL
      for (std::size_t s = 0; s < kStreams; ++s) {
        const BlockFactors& factors = blocks.factors(block_of(s));
        prefetch(reinterpret_cast<const std::byte*>(&factors) + kPrefetchDistance + 16 * first,
                 16 * kVectors * kLanes);
        NEARMOST_UNROLL
        for (std::size_t q = 0; q < kQueries; ++q) {
          float* to = out + (q * blocks.count + block_of(s)) * kBlockRows + first;
          NEARMOST_UNROLL
          for (std::size_t v = 0; v < kVectors; ++v) {
            hn::StoreU(estimate_of(queries[q], factors, first + v * kLanes,
                                   tile.dots[q][s * kVectors + v]),
                       F32(), to + v * kLanes);
          }
        }
      }
    }
  }
}

template <bool kFine>
constexpr std::array kEstimatorFor = {estimate_for<kFine, 1>, estimate_for<kFine, 2>,
                                      estimate_for<kFine, 3>, estimate_for<kFine, kQueriesPerPass>};

}  // namespace

void estimate_rows(const RoundedBlocks& blocks, std::span<const RoundedQuery> queries, float* out) {
  const auto& by_count = blocks.is_fine ? kEstimatorFor<true> : kEstimatorFor<false>;
  by_count[queries.size() - 1](blocks, queries.data(), out);
}

std::size_t select_rows(const RoundedBlocks& blocks, const float* estimates, const Cut& cut,
                        std::uint32_t* HWY_RESTRICT out) {
  const Floats limit = hn::Set(F32(), cut.limit);
  const Floats linear = hn::Set(F32(), cut.linear);
  const Floats quadratic = hn::Set(F32(), cut.quadratic);
  const std::size_t count = blocks.count;
  const std::size_t stride = blocks.stride();
  const auto* errors = reinterpret_cast<const std::byte*>(blocks.factors(0).error.data());
  std::size_t selected = 0;
  for (std::size_t block = 0; block < count; ++block, errors += stride, estimates += kBlockRows) {
    Floats ruled_out[kVectorsPerBlock];
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectorsPerBlock; ++v) {
      const Floats error = load_floats(errors + v * kVectorBytes);
      const Floats allowed = hn::MulAdd(error, hn::MulAdd(error, quadratic, linear), limit);
      // A NaN, from an infinite error, compares false and so keeps its row.
      ruled_out[v] = hn::VecFromMask(F32(), hn::Gt(load_floats(estimates + v * kLanes), allowed));
    }
    for (std::uint32_t kept = ~bits_of_32(ruled_out); kept != 0; kept &= kept - 1) {
      out[selected++] = block * kBlockRows + std::countr_zero(kept);
    }
  }
  return selected;
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(estimate_rows);
void estimate_rows(const RoundedBlocks& blocks, std::span<const RoundedQuery> queries, float* out) {
  HWY_DYNAMIC_DISPATCH(estimate_rows)(blocks, queries, out);
}

HWY_EXPORT(select_rows);
std::size_t select_rows(const RoundedBlocks& blocks, const float* estimates, const Cut& cut,
                        std::uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(select_rows)(blocks, estimates, cut, out);
}

}  // namespace nearmost::simd
#endif
