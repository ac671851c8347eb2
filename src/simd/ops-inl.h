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

// For loops over arrays of vectors, which get registers only if the loop is unrolled early.
#undef NEARMOST_UNROLL
#define NEARMOST_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using F32 = hn::ScalableTag<float>;
using F64 = hn::ScalableTag<double>;
using I32 = hn::ScalableTag<std::int32_t>;
using I16 = hn::ScalableTag<std::int16_t>;
using U16 = hn::ScalableTag<std::uint16_t>;
using I8 = hn::ScalableTag<std::int8_t>;
using U8 = hn::ScalableTag<std::uint8_t>;
using Floats = hn::Vec<F32>;
using Doubles = hn::Vec<F64>;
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

// Fills a vector with copies of four bytes.
HWY_INLINE Bytes broadcast_word(const void* from) {
  std::int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return hn::BitCast(U8(), hn::Set(I32(), word));
}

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

// Multiplies 16-bit lanes, and adds neighbouring products in 32 bits.
HWY_INLINE Ints multiply_pairs(Shorts a, Shorts b) {
#if HWY_TARGET == HWY_AVX3
  return Ints{_mm512_madd_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_madd_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_NEON
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(a.raw), vget_low_s16(b.raw)),
                         vmull_high_s16(a.raw, b.raw)));
#else
  const auto even = [](Shorts pairs) {
    return hn::ShiftRight<16>(hn::ShiftLeft<16>(hn::BitCast(I32(), pairs)));
  };
  const auto odd = [](Shorts pairs) { return hn::ShiftRight<16>(hn::BitCast(I32(), pairs)); };
  return hn::Add(hn::Mul(even(a), even(b)), hn::Mul(odd(a), odd(b)));
#endif
}

HWY_INLINE Ints widen_pairs(Shorts sums) { return multiply_pairs(sums, hn::Set(I16(), 1)); }

// A running sum that stays in its register. With Highway's own type, GCC keeps each sum in two
// forms, regroups the additions of an unrolled loop, and spills.
template <class Lane>
class RunningSum {
  using Tag = hn::ScalableTag<Lane>;
  using Vector = hn::Vec<Tag>;

 public:
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  HWY_INLINE void clear() { lanes_ = Lanes{}; }
  HWY_INLINE void add(Vector more) {
    Lanes sum = lanes_ + reinterpret_cast<Lanes>(more.raw);
    asm("" : "+v"(sum));
    lanes_ = sum;
  }
  HWY_INLINE Vector value() const { return {reinterpret_cast<decltype(Vector::raw)>(lanes_)}; }

 private:
  using Lanes [[gnu::vector_size(kVectorBytes)]] = Lane;
#else
  // Written out, since GCC compiles an implicit constructor for no target.
  HWY_INLINE RunningSum() {}
  HWY_INLINE void clear() { lanes_ = hn::Zero(Tag()); }
  HWY_INLINE void add(Vector more) { lanes_ = hn::Add(lanes_, more); }
  HWY_INLINE Vector value() const { return lanes_; }

 private:
  using Lanes = Vector;
#endif
  Lanes lanes_;
};

using ShortSum = RunningSum<std::int16_t>;
using IntSum = RunningSum<std::int32_t>;

// The last lane of `before`, and then all but the last of `lanes`.
HWY_INLINE Doubles shifted_up(Doubles before, Doubles lanes) {
#if HWY_TARGET == HWY_AVX3
  return Doubles{_mm512_castsi512_pd(
      _mm512_alignr_epi64(_mm512_castpd_si512(lanes.raw), _mm512_castpd_si512(before.raw), 7))};
#elif HWY_TARGET == HWY_AVX2
  return hn::CombineShiftRightLanes<1>(F64(), lanes, hn::ConcatLowerUpper(F64(), lanes, before));
#else
  return hn::CombineShiftRightLanes<1>(F64(), lanes, before);
#endif
}

// Bit i is set where lane i of the mask is.
template <class Tag>
HWY_INLINE std::uint32_t bits_of(Tag tag, hn::Mask<Tag> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return static_cast<std::uint32_t>(bits);
}

// One bit for each of 32 lanes that are all ones or all zeros.
HWY_INLINE std::uint32_t bits_of_32(const Floats (&masks)[32 / kLanes]) {
#if HWY_TARGET == HWY_AVX2
  const auto pack = [&](std::size_t i) HWY_ATTR {
    return _mm256_packs_epi32(_mm256_castps_si256(masks[i].raw),
                              _mm256_castps_si256(masks[i + 1].raw));
  };
  return _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(
      _mm256_packs_epi16(pack(0), pack(2)), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#else
  std::uint32_t all = 0;
  for (std::size_t i = 0; i < 32 / kLanes; ++i) {
    all |= bits_of(F32(), hn::MaskFromVec(masks[i])) << (i * kLanes);
  }
  return all;
#endif
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
