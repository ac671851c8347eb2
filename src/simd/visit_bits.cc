#include "simd/visit_bits.h"

#include <algorithm>
#include <bit>

#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/visit_bits.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

using U32 = hn::ScalableTag<std::uint32_t>;

// A bit for each of up to 32 nodes that has not been visited. All these loads come before any
// store: CPUs that guard against store bypass would otherwise take their cache misses one by one.
HWY_INLINE std::uint32_t unseen_of(std::span<const std::uint32_t> nodes, std::uint32_t last,
                                   const std::uint32_t* bits) {
  std::uint32_t unseen = 0;
  std::size_t i = 0;
  for (; i + kLanes <= nodes.size(); i += kLanes) {
    const auto some = hn::Min(hn::LoadU(U32(), &nodes[i]), hn::Set(U32(), last));
    const auto words = hn::GatherIndex(U32(), bits, hn::BitCast(I32(), hn::ShiftRight<5>(some)));
    const auto seen = hn::And(words >> hn::And(some, hn::Set(U32(), 31)), hn::Set(U32(), 1));
    unseen |= bits_of(U32(), hn::Eq(seen, hn::Zero(U32()))) << i;
  }
  for (; i < nodes.size(); ++i) {
    const std::uint32_t node = std::min(nodes[i], last);
    unseen |= (~(bits[node / 32] >> (node % 32)) & 1) << i;
  }
  return unseen;
}

}  // namespace

std::size_t visit_nodes(std::span<const std::uint32_t> nodes, std::uint32_t last,
                        std::uint32_t* bits, std::uint32_t* fresh) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < nodes.size(); first += 32) {
    const auto some = nodes.subspan(first, std::min<std::size_t>(32, nodes.size() - first));
    for (std::uint32_t left = unseen_of(some, last, bits); left != 0; left &= left - 1) {
      const std::uint32_t node = fresh[count++] = std::min(some[std::countr_zero(left)], last);
      bits[node / 32] |= 1U << (node % 32);
    }
  }
  return count;
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(visit_nodes);
std::size_t visit_nodes(std::span<const std::uint32_t> nodes, std::uint32_t last,
                        std::uint32_t* bits, std::uint32_t* fresh) {
  return HWY_DYNAMIC_DISPATCH(visit_nodes)(nodes, last, bits, fresh);
}

}  // namespace nearmost::simd
#endif
