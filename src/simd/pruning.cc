#include "simd/pruning.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/pruning.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

// A place is the number of lesser keys. Counting them mispredicts no branch, as a sort would.
void rank_few(std::span<const float> distances, std::uint32_t* places) {
  constexpr std::size_t kVectors = 4;
  constexpr std::size_t kStep = kVectors * kLanes;
  const std::size_t count = distances.size();
  alignas(kVectorBytes) std::array<std::int32_t, kMostToRank> keys;
  alignas(kVectorBytes) std::array<std::int32_t, kMostToRank> lesser;
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<std::int32_t>(distances[i]);
    const std::int32_t ordered = bits ^ (bits >> 31 & INT32_MAX);
    keys[i] = (ordered & -static_cast<std::int32_t>(kMostToRank)) | static_cast<std::int32_t>(i);
  }
  std::fill(keys.begin() + count, keys.begin() + round_up(count, kStep), 0);
  for (std::size_t first = 0; first < count; first += kStep) {
    Ints own[kVectors];
    Ints sums[kVectors];
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      own[v] = hn::Load(I32(), &keys[first + v * kLanes]);
      sums[v] = hn::Zero(I32());
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Ints other = hn::Set(I32(), keys[i]);
      NEARMOST_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        sums[v] = hn::Sub(sums[v], hn::VecFromMask(I32(), hn::Lt(other, own[v])));
      }
    }
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v)
      hn::Store(sums[v], I32(), &lesser[first + v * kLanes]);
  }
  std::copy_n(lesser.begin(), count, places);
}

void pass_over(const float* to_chosen, const float* to_node, float alpha,
               std::span<std::uint32_t> open, std::uint32_t* diverse) {
  for (std::size_t word = 0; word < open.size(); ++word) {
    if (open[word] == 0) continue;
    std::uint32_t nearer = 0;
    std::uint32_t far_nearer = 0;
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < 32; i += kLanes) {
      const Floats chosen = load_floats(to_chosen + 32 * word + i);
      const Floats node = load_floats(to_node + 32 * word + i);
      nearer |= bits_of(F32(), hn::Lt(chosen, node)) << i;
      far_nearer |= bits_of(F32(), hn::Lt(hn::Mul(chosen, hn::Set(F32(), alpha)), node)) << i;
    }
    open[word] &= ~far_nearer;
    diverse[word] &= ~nearer & open[word];
  }
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(rank_few);
void rank_few(std::span<const float> distances, std::uint32_t* places) {
  HWY_DYNAMIC_DISPATCH(rank_few)(distances, places);
}

HWY_EXPORT(pass_over);
void pass_over(const float* to_chosen, const float* to_node, float alpha,
               std::span<std::uint32_t> open, std::uint32_t* diverse) {
  HWY_DYNAMIC_DISPATCH(pass_over)(to_chosen, to_node, alpha, open, diverse);
}

}  // namespace nearmost::simd
#endif
