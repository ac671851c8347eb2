#include "simd/codewords.h"

#include "base/arithmetic.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/codewords.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

// Two vectors of points hide the latency of the comparison, and leave registers for their values.
constexpr std::size_t kVectors = 2;

// kSize is 0 if the size is known only at run time.
template <std::size_t kSize>
void nearest_for(const float* HWY_RESTRICT block, std::size_t any_size,
                 std::span<const float> codewords, std::uint8_t* codes, float* distances) {
  const std::size_t size = kSize == 0 ? any_size : kSize;
  for (std::size_t first = 0; first < kPointsPerBlock; first += kVectors * kLanes) {
    Floats least[kVectors] = {hn::Set(F32(), kInfinity), hn::Set(F32(), kInfinity)};
    Floats nearest[kVectors] = {hn::Zero(F32()), hn::Zero(F32())};
    Floats number = hn::Zero(F32());
    for (std::size_t at = 0; at < codewords.size(); at += size) {
      Floats sums[kVectors] = {hn::Zero(F32()), hn::Zero(F32())};
#pragma GCC unroll 4
      for (std::size_t j = 0; j < size; ++j) {
        NEARMOST_UNROLL
        for (std::size_t v = 0; v < kVectors; ++v) {
          const Floats gap = hn::Sub(hn::Set(F32(), codewords[at + j]),
                                     load_floats(block + j * kPointsPerBlock + first + v * kLanes));
          sums[v] = hn::MulAdd(gap, gap, sums[v]);
        }
      }
      NEARMOST_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        nearest[v] = hn::IfThenElse(hn::Lt(sums[v], least[v]), number, nearest[v]);
        least[v] = hn::Min(least[v], sums[v]);
      }
      number = hn::Add(number, hn::Set(F32(), 1));
    }
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      const hn::Rebind<std::uint8_t, F32> narrow;
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(I32(), nearest[v])), narrow,
                 codes + first + v * kLanes);
      hn::StoreU(least[v], F32(), distances + first + v * kLanes);
    }
  }
}

template <class Tag>
HWY_INLINE void decode_lanes(Tag tag, const std::byte* codes, const float* offsets,
                             const float* steps, float* out) {
  const auto bytes =
      hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), reinterpret_cast<const std::uint8_t*>(codes));
  const auto levels = hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), bytes));
  hn::StoreU(hn::MulAdd(levels, hn::LoadU(tag, steps), hn::LoadU(tag, offsets)), tag, out);
}

}  // namespace

void nearest_codewords(const float* block, std::size_t size, std::span<const float> codewords,
                       std::uint8_t* codes, float* distances) {
  const auto nearest = size == 4 ? nearest_for<4> : size == 2 ? nearest_for<2> : nearest_for<0>;
  nearest(block, size, codewords, codes, distances);
}

void decode_with_steps(const std::byte* codes, const float* offsets, const float* steps,
                       std::span<float> out) {
  std::size_t i = 0;
  for (; i + kLanes <= out.size(); i += kLanes) {
    decode_lanes(F32(), codes + i, offsets + i, steps + i, &out[i]);
  }
  for (; i < out.size(); ++i) {
    decode_lanes(hn::CappedTag<float, 1>(), codes + i, offsets + i, steps + i, &out[i]);
  }
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(nearest_codewords);
void nearest_codewords(const float* block, std::size_t size, std::span<const float> codewords,
                       std::uint8_t* codes, float* distances) {
  HWY_DYNAMIC_DISPATCH(nearest_codewords)(block, size, codewords, codes, distances);
}

HWY_EXPORT(decode_with_steps);
void decode_with_steps(const std::byte* codes, const float* offsets, const float* steps,
                       std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(decode_with_steps)(codes, offsets, steps, out);
}

}  // namespace nearmost::simd
#endif
