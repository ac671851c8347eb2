#include "simd/short_matrix.h"

#include <cmath>

#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/short_matrix.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

constexpr std::size_t kWidth = kPanelOutputs / kLanes;

template <std::size_t kRows>
HWY_INLINE void multiply_tile(const std::int16_t* panel, std::size_t pairs,
                              const std::int16_t* vectors, float* out, std::size_t out_stride) {
  IntSum sums[kRows * kWidth];
  NEARMOST_UNROLL
  for (std::size_t i = 0; i < kRows * kWidth; ++i) sums[i].clear();
#pragma GCC unroll 2
  for (std::size_t pair = 0; pair < pairs; ++pair, panel += 2 * kPanelOutputs) {
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < kRows * kWidth; ++i) {
      const Bytes inputs = broadcast_word(vectors + 2 * (i / kWidth * pairs + pair));
      const Bytes weights = load_bytes(panel + i % kWidth * 2 * kLanes);
      sums[i].add(multiply_pairs(hn::BitCast(I16(), inputs), hn::BitCast(I16(), weights)));
    }
  }
  NEARMOST_UNROLL
  for (std::size_t i = 0; i < kRows * kWidth; ++i) {
    hn::StoreU(hn::ConvertTo(F32(), sums[i].value()), F32(),
               out + i / kWidth * out_stride + i % kWidth * kLanes);
  }
}

}  // namespace

void round_to_shorts(std::span<const float> values, float factor, std::int16_t* out) {
  const hn::Rebind<std::int16_t, F32> narrow;
  std::size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    const Floats scaled = hn::Round(hn::Mul(load_floats(&values[i]), hn::Set(F32(), factor)));
    hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(I32(), scaled)), narrow, out + i);
  }
  for (; i < values.size(); ++i) out[i] = static_cast<std::int16_t>(std::lrint(values[i] * factor));
}

void multiply_shorts(const std::int16_t* matrix, std::size_t panels, std::size_t pairs,
                     const std::int16_t* vectors, std::size_t count, float* out) {
  constexpr std::size_t kRows = 4;
  const std::size_t outputs = panels * kPanelOutputs;
  for (std::size_t first = 0; first < outputs; first += kPanelOutputs) {
    const std::int16_t* panel = matrix + first * 2 * pairs;
    std::size_t row = 0;
    for (; row + kRows <= count; row += kRows) {
      multiply_tile<kRows>(panel, pairs, vectors + row * 2 * pairs, out + row * outputs + first,
                           outputs);
    }
    for (; row < count; ++row) {
      multiply_tile<1>(panel, pairs, vectors + row * 2 * pairs, out + row * outputs + first,
                       outputs);
    }
  }
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(round_to_shorts);
void round_to_shorts(std::span<const float> values, float factor, std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(round_to_shorts)(values, factor, out);
}

HWY_EXPORT(multiply_shorts);
void multiply_shorts(const std::int16_t* matrix, std::size_t panels, std::size_t pairs,
                     const std::int16_t* vectors, std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(multiply_shorts)(matrix, panels, pairs, vectors, count, out);
}

}  // namespace nearmost::simd
#endif
