#include "simd/sorted_keys.h"

#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/sorted_keys.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

using F64 = hn::ScalableTag<double>;
constexpr std::size_t kKeyLanes = kLanes / 2;

// Works down from the end with no search: each place takes the median of its key, the key before
// it and the new one. Returns the new key's place.
HWY_INLINE std::size_t insert_key(double* keys, std::size_t last, double key) {
  const auto added = hn::Set(F64(), key);
  // Rotating in registers, unlike a load one place down, need not wait for the last insertion's
  // stores.
  const hn::RebindToSigned<F64> ints;
  const auto rotation =
      hn::IndicesFromVec(F64(), hn::And(hn::Iota(ints, -1), hn::Set(ints, kKeyLanes - 1)));
  for (double* step = keys + last / kKeyStep * kKeyStep;; step -= kKeyStep) {
    std::uint32_t less = 0;
    auto carried = hn::Set(F64(), step[-1]);
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < kKeyStep; i += kKeyLanes) {
      const auto own = hn::Load(F64(), step + i);
      const auto rotated = hn::TableLookupLanes(own, rotation);
      const auto before = hn::IfThenElse(hn::FirstN(F64(), 1), carried, rotated);
      carried = rotated;
      less |= bits_of(F64(), hn::Lt(own, added)) << i;
      hn::Store(hn::Min(own, hn::Max(before, added)), F64(), step + i);
    }
    if (step[-1] < key) return step - keys + std::countr_one(less);
  }
}

}  // namespace

void insert_keys(SortedKeys& sorted, std::span<const std::uint32_t> nodes, const float* distances,
                 float bar) {
  SortedKeys local = sorted;
  for (std::size_t first = 0; first < nodes.size(); first += 32) {
    const std::size_t count = std::min<std::size_t>(32, nodes.size() - first);
    Floats passes[32 / kLanes];
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < 32 / kLanes; ++v) {
      const Floats some = load_floats(distances + first + v * kLanes);
      passes[v] = hn::VecFromMask(F32(), hn::Lt(some, hn::Set(F32(), bar)));
    }
    for (std::uint32_t left = bits_of_32(passes) & (~0U >> (32 - count)); left != 0;
         left &= left - 1) {
      const std::size_t i = first + std::countr_zero(left);
      local.size = std::min(local.size + 1, local.capacity);
      local.cursor = std::min(
          local.cursor, insert_key(local.keys, local.size - 1, key_of(distances[i], nodes[i])));
    }
  }
  sorted = local;
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(insert_keys);
void insert_keys(SortedKeys& sorted, std::span<const std::uint32_t> nodes, const float* distances,
                 float bar) {
  HWY_DYNAMIC_DISPATCH(insert_keys)(sorted, nodes, distances, bar);
}

}  // namespace nearmost::simd
#endif
