#include "simd/nibble_blocks.h"

#include <algorithm>
#include <bit>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/nibble_blocks.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

constexpr std::size_t kVectorsPerBlock = kBlockRows / kLanes;
constexpr std::size_t kGroupsPerWidening = 8;
constexpr std::size_t kPrefetchDistance = 2048;

HWY_INLINE Bytes broadcast_word(const std::int8_t* codes) {
  return hn::BitCast(U8(),
                     hn::Set(I32(), load<std::int32_t>(reinterpret_cast<const std::byte*>(codes))));
}

// Dot products of kVectors vectors of rows with kQueries queries. Unpacked nibbles and broadcast
// words are each used several times, and the 16-bit sums stay in registers.
template <std::size_t kQueries, std::size_t kVectors>
HWY_INLINE void multiply_tile(const std::byte* codes, std::size_t groups,
                              const std::int8_t* const* words, const std::byte* ahead,
                              Ints (&dots)[kQueries][kVectors]) {
  for (auto& of_query : dots) std::fill_n(of_query, kVectors, hn::Zero(I32()));
  for (std::size_t first = 0; first < groups; first += kGroupsPerWidening) {
    Shorts sums[kQueries][kVectors];
    for (auto& of_query : sums) std::fill_n(of_query, kVectors, hn::Zero(I16()));
    const std::size_t end = std::min(groups, first + kGroupsPerWidening);
    for (std::size_t group = first; group < end; ++group) {
      prefetch(ahead + group * kGroupBytes, kVectors * kVectorBytes);
      for (const bool high : {false, true}) {
        Bytes nibbles[kVectors];
        for (std::size_t v = 0; v < kVectors; ++v) {
          const Bytes packed = load_bytes(codes + group * kGroupBytes + v * kVectorBytes);
          nibbles[v] = high ? high_nibbles(packed) : low_nibbles(packed);
        }
        for (std::size_t q = 0; q < kQueries; ++q) {
          const Bytes word = broadcast_word(words[q] + 8 * group + (high ? 4 : 0));
          for (std::size_t v = 0; v < kVectors; ++v) {
            sums[q][v] = hn::Add(sums[q][v], multiply_pairs(nibbles[v], word));
            pin(sums[q][v]);
          }
        }
      }
    }
    for (std::size_t q = 0; q < kQueries; ++q) {
      for (std::size_t v = 0; v < kVectors; ++v) {
        dots[q][v] = hn::Add(dots[q][v], widen_pairs(sums[q][v]));
      }
    }
  }
}

template <std::size_t kQueries>
HWY_NOINLINE void estimate_for(const NibbleBlocks blocks, const NibbleQuery* HWY_RESTRICT queries,
                               float* HWY_RESTRICT out) {
  constexpr std::size_t kVectors = std::min<std::size_t>(kVectorsPerBlock, kQueries == 1 ? 4 : 2);
  const std::int8_t* words[kQueries];
  for (std::size_t q = 0; q < kQueries; ++q) words[q] = queries[q].codes;
  for (std::size_t block = 0; block < blocks.count; ++block) {
    const BlockFactors& factors = blocks.factors(block);
    prefetch(reinterpret_cast<const std::byte*>(&factors) + kPrefetchDistance, sizeof factors);
    for (std::size_t first = 0; first < kBlockRows; first += kVectors * kLanes) {
      const std::byte* codes = blocks.data + block * blocks.stride() + 4 * first;
      Ints dots[kQueries][kVectors];
      multiply_tile(codes, blocks.groups, words, codes + kPrefetchDistance, dots);
      for (std::size_t q = 0; q < kQueries; ++q) {
        const NibbleQuery& query = queries[q];
        for (std::size_t v = 0; v < kVectors; ++v) {
          const std::size_t row = first + v * kLanes;
          const Floats product =
              hn::MulAdd(load_floats(&factors.step[row]), hn::ConvertTo(F32(), dots[q][v]),
                         hn::Mul(load_floats(&factors.low[row]), hn::Set(F32(), query.code_sum)));
          const Floats rest =
              hn::MulAdd(load_floats(&factors.norm[row]), hn::Set(F32(), query.norm_weight),
                         hn::Set(F32(), query.base));
          hn::StoreU(hn::MulAdd(product, hn::Set(F32(), query.dot_weight), rest), F32(),
                     out + (q * blocks.count + block) * kBlockRows + row);
        }
      }
    }
  }
}

}  // namespace

void estimate_rows(const NibbleBlocks& blocks, std::span<const NibbleQuery> queries, float* out) {
  static constexpr std::array kByCount = {estimate_for<1>, estimate_for<2>, estimate_for<3>,
                                          estimate_for<kQueriesPerPass>};
  kByCount[queries.size() - 1](blocks, queries.data(), out);
}

std::size_t select_rows(const NibbleBlocks& blocks, const float* estimates, const Cut& cut,
                        std::uint32_t* HWY_RESTRICT out) {
  const Floats limit = hn::Set(F32(), cut.limit);
  const Floats linear = hn::Set(F32(), cut.linear);
  const Floats quadratic = hn::Set(F32(), cut.quadratic);
  std::size_t selected = 0;
  for (std::size_t block = 0; block < blocks.count; ++block) {
    const float* errors = blocks.factors(block).error.data();
    std::uint32_t ruled_out = 0;
    for (std::size_t row = 0; row < kBlockRows; row += kLanes) {
      const Floats error = load_floats(errors + row);
      const Floats allowed = hn::MulAdd(error, hn::MulAdd(error, quadratic, linear), limit);
      // A NaN, from an infinite error, compares false and so keeps its row.
      const auto beyond = hn::Gt(load_floats(estimates + block * kBlockRows + row), allowed);
      ruled_out |= bits_of(F32(), beyond) << row;
    }
    for (std::uint32_t kept = ~ruled_out; kept != 0; kept &= kept - 1) {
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
void estimate_rows(const NibbleBlocks& blocks, std::span<const NibbleQuery> queries, float* out) {
  HWY_DYNAMIC_DISPATCH(estimate_rows)(blocks, queries, out);
}

HWY_EXPORT(select_rows);
std::size_t select_rows(const NibbleBlocks& blocks, const float* estimates, const Cut& cut,
                        std::uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(select_rows)(blocks, estimates, cut, out);
}

}  // namespace nearmost::simd
#endif
