#include "peak.h"

#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

// Each sum is multiplied in its turn, so that the compiler can leave nothing out.
std::size_t multiply_in_registers(std::size_t steps) {
  constexpr std::size_t kSums = 14;
  const Bytes weights = hn::Set(U8(), static_cast<std::uint8_t>(steps));
  Shorts sums[kSums];
  NEARMOST_UNROLL
  for (std::size_t i = 0; i < kSums; ++i) sums[i] = hn::Iota(I16(), static_cast<std::int16_t>(i));
  for (std::size_t step = 0; step < steps; ++step) {
    NEARMOST_UNROLL
    for (Shorts& sum : sums) sum = hn::Add(sum, multiply_pairs(hn::BitCast(U8(), sum), weights));
  }
  NEARMOST_UNROLL
  for (const Shorts sum : sums) [[maybe_unused]]
    const volatile auto kept = hn::GetLane(sum);
  return steps * kSums * kVectorBytes;
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(multiply_in_registers);
std::size_t multiply_in_registers(std::size_t steps) {
  return HWY_DYNAMIC_DISPATCH(multiply_in_registers)(steps);
}

}  // namespace nearmost::simd
#endif
