#include "simd/visit_bits.h"

#include <algorithm>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/visit_bits.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

using U32 = hn::ScalableTag<std::uint32_t>;

// All the loads come before any store to the bits: CPUs that guard against store bypass would
// otherwise take their cache misses one by one.
std::size_t visit_nodes(std::span<const std::uint32_t> nodes, std::uint32_t last,
                        std::uint32_t* bits, std::uint32_t* fresh, const NodeFetch& fetch) {
  std::size_t count = 0;
  std::size_t i = 0;
  for (; i + kLanes <= nodes.size(); i += kLanes) {
    const auto some = hn::Min(hn::LoadU(U32(), &nodes[i]), hn::Set(U32(), last));
    const auto words = hn::GatherIndex(U32(), bits, hn::BitCast(I32(), hn::ShiftRight<5>(some)));
    const auto seen = hn::And(words >> hn::And(some, hn::Set(U32(), 31)), hn::Set(U32(), 1));
    const auto is_new = hn::Eq(seen, hn::Zero(U32()));
    hn::StoreU(hn::Compress(some, is_new), U32(), fresh + count);
    count += hn::CountTrue(U32(), is_new);
  }
  for (; i < nodes.size(); ++i) {
    const std::uint32_t node = fresh[count] = std::min(nodes[i], last);
    count += ~(bits[node / 32] >> (node % 32)) & 1;
  }
  const auto [records, record_bytes, bytes] = fetch;
  const auto mark_and_fetch = [&](std::size_t length) HWY_ATTR {
    for (const std::uint32_t node : std::span(fresh, count)) {
      prefetch(records + node * record_bytes, length);
      bits[node / 32] |= 1U << (node % 32);
    }
  };
  // The usual lengths get loops of their own.
  if (bytes == kCacheLine) {
    mark_and_fetch(kCacheLine);
  } else if (bytes == 2 * kCacheLine) {
    mark_and_fetch(2 * kCacheLine);
  } else {
    mark_and_fetch(bytes);
  }
  return count;
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(visit_nodes);
std::size_t visit_nodes(std::span<const std::uint32_t> nodes, std::uint32_t last,
                        std::uint32_t* bits, std::uint32_t* fresh, const NodeFetch& fetch) {
  return HWY_DYNAMIC_DISPATCH(visit_nodes)(nodes, last, bits, fresh, fetch);
}

}  // namespace nearmost::simd
#endif
