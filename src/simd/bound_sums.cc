#include "simd/bound_sums.h"

#include <bit>

#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/bound_sums.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

// A block's sums stay in registers from the first column to the comparison.
std::size_t take_sums_reaching(std::span<std::uint16_t> sums, std::size_t first,
                               std::span<const CodeColumn> columns, std::uint16_t bar,
                               RowBound* reaching) {
  constexpr std::size_t kShorts = kVectorBytes / 2;
  constexpr std::size_t kVectors = kBoundBlock / kShorts;
  const U16 tag;
  const hn::Rebind<std::uint8_t, U16> code_tag;
  const auto zero = hn::Zero(tag);
  const auto below_bar = hn::Set(tag, bar - 1);
  std::size_t count = 0;
  for (std::size_t start = 0; start < sums.size(); start += kBoundBlock) {
    std::uint16_t* const block = sums.data() + start;
    hn::Vec<U16> totals[kVectors];
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) totals[v] = hn::LoadU(tag, block + v * kShorts);
    for (const CodeColumn& column : columns) {
      const auto weight = hn::Set(tag, column.weight);
      const std::uint8_t* const codes = column.codes + first + start;
      NEARMOST_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        const auto wide = hn::PromoteTo(tag, hn::LoadU(code_tag, codes + v * kShorts));
        totals[v] = hn::Add(totals[v],
                            hn::ShiftRight<8>(hn::Add(hn::Mul(wide, weight), hn::Set(tag, 255))));
      }
    }
    auto greatest = totals[0];
    NEARMOST_UNROLL
    for (std::size_t v = 1; v < kVectors; ++v) greatest = hn::Max(greatest, totals[v]);
    if (!hn::AllTrue(tag, hn::Eq(hn::SaturatedSub(greatest, below_bar), zero))) {
      std::uint64_t words[kBoundBlock / 64] = {};
      NEARMOST_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        hn::StoreU(totals[v], tag, block + v * kShorts);
        std::uint64_t bits = 0;
        hn::StoreMaskBits(tag, hn::Ne(hn::SaturatedSub(totals[v], below_bar), zero),
                          reinterpret_cast<std::uint8_t*>(&bits));
        words[v * kShorts / 64] |= bits << (v * kShorts % 64);
      }
      for (std::size_t w = 0; w < kBoundBlock / 64; ++w) {
        for (std::uint64_t bits = words[w]; bits != 0; bits &= bits - 1) {
          const std::size_t i = 64 * w + std::countr_zero(bits);
          reaching[count++] = {static_cast<std::uint32_t>(first + start + i), block[i]};
        }
      }
    }
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) hn::StoreU(zero, tag, block + v * kShorts);
  }
  return count;
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(take_sums_reaching);
std::size_t take_sums_reaching(std::span<std::uint16_t> sums, std::size_t first,
                               std::span<const CodeColumn> columns, std::uint16_t bar,
                               RowBound* reaching) {
  return HWY_DYNAMIC_DISPATCH(take_sums_reaching)(sums, first, columns, bar, reaching);
}

}  // namespace nearmost::simd
#endif
