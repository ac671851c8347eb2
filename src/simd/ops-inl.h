// What the kernels need and Highway 1.0 lacks. Included once for each target.
#if defined(NEARMOST_SIMD_OPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARMOST_SIMD_OPS_INL_H
#undef NEARMOST_SIMD_OPS_INL_H
#else
#define NEARMOST_SIMD_OPS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using F32 = hn::ScalableTag<float>;
using I32 = hn::ScalableTag<std::int32_t>;
using I16 = hn::ScalableTag<std::int16_t>;
using U16 = hn::ScalableTag<std::uint16_t>;
using I8 = hn::ScalableTag<std::int8_t>;
using U8 = hn::ScalableTag<std::uint8_t>;
using Floats = hn::Vec<F32>;
using Ints = hn::Vec<I32>;
using Shorts = hn::Vec<I16>;
using Bytes = hn::Vec<U8>;

// No target that we compile has vectors of run-time length.
inline constexpr std::size_t kLanes = hn::MaxLanes(F32());
inline constexpr std::size_t kVectorBytes = 4 * kLanes;

HWY_INLINE Bytes load_bytes(const void* from) {
  return hn::LoadU(U8(), static_cast<const std::uint8_t*>(from));
}

// Floats in a mapped file may lie at any address.
HWY_INLINE Floats load_floats(const void* from) { return hn::BitCast(F32(), load_bytes(from)); }

HWY_INLINE float sum_of(Floats values) { return hn::GetLane(hn::SumOfLanes(F32(), values)); }
HWY_INLINE float min_of(Floats values) { return hn::GetLane(hn::MinOfLanes(F32(), values)); }
HWY_INLINE float max_of(Floats values) { return hn::GetLane(hn::MaxOfLanes(F32(), values)); }

HWY_INLINE Bytes low_nibbles(Bytes codes) { return hn::And(codes, hn::Set(U8(), 0x0F)); }

HWY_INLINE Bytes high_nibbles(Bytes codes) {
  return low_nibbles(hn::BitCast(U8(), hn::ShiftRight<4>(hn::BitCast(U16(), codes))));
}

// Multiplies codes below 128 by signed bytes, and adds neighbouring products.
HWY_INLINE Shorts multiply_pairs(Bytes codes, Bytes weights) {
#if HWY_TARGET == HWY_AVX3
  return Shorts{_mm512_maddubs_epi16(codes.raw, weights.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Shorts{_mm256_maddubs_epi16(codes.raw, weights.raw)};
#elif HWY_TARGET == HWY_NEON
  const int8x16_t a = vreinterpretq_s8_u8(codes.raw);
  const int8x16_t b = vreinterpretq_s8_u8(weights.raw);
  return Shorts(vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#else
  const Shorts a = hn::BitCast(I16(), codes);
  const Shorts b = hn::BitCast(I16(), weights);
  const Shorts even =
      hn::Mul(hn::And(a, hn::Set(I16(), 0xFF)), hn::ShiftRight<8>(hn::ShiftLeft<8>(b)));
  return hn::Add(even, hn::Mul(hn::ShiftRight<8>(a), hn::ShiftRight<8>(b)));
#endif
}

// Adds neighbouring 16-bit sums into 32 bits.
HWY_INLINE Ints widen_pairs(Shorts sums) {
#if HWY_TARGET == HWY_AVX3
  return Ints{_mm512_madd_epi16(sums.raw, _mm512_set1_epi16(1))};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_madd_epi16(sums.raw, _mm256_set1_epi16(1))};
#elif HWY_TARGET == HWY_NEON
  return Ints(vpaddlq_s16(sums.raw));
#else
  const Ints pairs = hn::BitCast(I32(), sums);
  return hn::Add(hn::ShiftRight<16>(pairs), hn::ShiftRight<16>(hn::ShiftLeft<16>(pairs)));
#endif
}

// Keeps a running sum in its register. Left alone, GCC regroups the additions of an unrolled loop
// and spills the products.
HWY_INLINE void pin([[maybe_unused]] Shorts& sum) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(sum.raw));
#endif
}

// Bit i is set where lane i of the mask is.
template <class Tag>
HWY_INLINE std::uint32_t bits_of(Tag tag, hn::Mask<Tag> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return static_cast<std::uint32_t>(bits);
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
