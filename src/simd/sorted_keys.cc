#include "simd/sorted_keys.h"

#include <cmath>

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

// Ranking new keys among themselves takes the square of their number.
constexpr std::size_t kKeysTogether = 32;
constexpr std::size_t kMostKeys = kKeysTogether + 2 * kLanes;
constexpr std::size_t kKeyStep = 16;
constexpr std::size_t kCopyStep = 2 * kKeyLanes;
static_assert(kMostKeys + kKeyStep <= kKeySlack);

// Those that passed the bar.
struct Newcomers {
  float distances[kMostKeys];
  std::uint32_t nodes[kMostKeys];
};

// For each of `count` keys, how many of every `stride`-th of `others` are less than it.
HWY_INLINE void count_less(const double* keys, std::size_t count, std::span<const double> others,
                           std::size_t stride, std::int64_t* counts) {
  const hn::RebindToSigned<F64> ints;
  for (std::size_t i = 0; i < count; i += kCopyStep) {
    const auto first = hn::LoadU(F64(), keys + i);
    const auto second = hn::LoadU(F64(), keys + i + kKeyLanes);
    auto first_count = hn::Zero(ints);
    auto second_count = hn::Zero(ints);
    for (std::size_t j = stride - 1; j < others.size(); j += stride) {
      const auto other = hn::Set(F64(), others[j]);
      first_count -= hn::BitCast(ints, hn::VecFromMask(F64(), hn::Lt(other, first)));
      second_count -= hn::BitCast(ints, hn::VecFromMask(F64(), hn::Lt(other, second)));
    }
    hn::StoreU(first_count, ints, counts + i);
    hn::StoreU(second_count, ints, counts + i + kKeyLanes);
  }
}

HWY_INLINE void fill_step(double* keys) {
  for (std::size_t i = 0; i < kKeyStep; i += kKeyLanes) {
    hn::StoreU(hn::Set(F64(), INFINITY), F64(), keys + i);
  }
}

// Copies whole steps, and at least one.
HWY_INLINE void copy_keys(const double* from, std::size_t count, double* to) {
  std::size_t i = 0;
  do {
    hn::StoreU(hn::LoadU(F64(), from + i), F64(), to + i);
    hn::StoreU(hn::LoadU(F64(), from + i + kKeyLanes), F64(), to + i + kKeyLanes);
    i += kCopyStep;
  } while (i < count);
}

// Each new key's place is counted, so that hardly a branch depends on a comparison.
HWY_INLINE void merge(SortedKeys& sorted, const Newcomers& newcomers, std::size_t count) {
  double added[kMostKeys + kKeyStep];
  for (std::size_t i = 0; i < count; ++i) {
    added[i] = key_of(newcomers.distances[i], newcomers.nodes[i]);
  }
  fill_step(added + count);
  fill_step(sorted.keys + sorted.size);
  std::int64_t places[kMostKeys + kKeyStep];
  std::int64_t ranks[kMostKeys + kKeyStep];
  count_less(added, count, {sorted.keys, sorted.size}, kKeyStep, places);
  count_less(added, count, {added, count}, 1, ranks);
  for (std::size_t i = 0; i < count; ++i) {
    const double* step = sorted.keys + places[i] * kKeyStep;
    places[i] *= kKeyStep;
    NEARMOST_UNROLL
    for (std::size_t j = 0; j < kKeyStep; j += kKeyLanes) {
      places[i] +=
          hn::CountTrue(F64(), hn::Lt(hn::LoadU(F64(), step + j), hn::Set(F64(), added[i])));
    }
  }
  std::uint8_t order[kMostKeys];
  std::uint8_t ties[kMostKeys] = {};
  for (std::size_t i = 0; i < count; ++i) order[ranks[i] + ties[ranks[i]]++] = i;
  const double* from = sorted.keys;
  double* to = sorted.spare;
  std::size_t done = 0;
  for (std::size_t rank = 0; rank < count; ++rank) {
    const std::size_t place = places[order[rank]];
    copy_keys(from + done, place - done, to + done + rank);
    to[place + rank] = added[order[rank]];
    done = place;
  }
  copy_keys(from + done, sorted.size - done, to + done + count);
  std::swap(sorted.keys, sorted.spare);
  sorted.size = std::min(sorted.size + count, sorted.capacity);
  sorted.cursor = std::min<std::size_t>(sorted.cursor, places[order[0]]);
}

}  // namespace

void insert_keys(SortedKeys& sorted, std::span<const std::uint32_t> nodes, const float* distances,
                 float bar) {
  const hn::RebindToUnsigned<F32> words;
  Newcomers newcomers;
  for (std::size_t i = 0; i < nodes.size();) {
    std::size_t count = 0;
    for (; i + kLanes <= nodes.size() && count < kKeysTogether; i += kLanes) {
      const Floats some = load_floats(distances + i);
      const auto passes = hn::Lt(some, hn::Set(F32(), bar));
      hn::StoreU(hn::Compress(some, passes), F32(), newcomers.distances + count);
      hn::StoreU(hn::Compress(hn::LoadU(words, &nodes[i]), hn::RebindMask(words, passes)), words,
                 newcomers.nodes + count);
      count += hn::CountTrue(F32(), passes);
    }
    const std::size_t end = nodes.size() - i < kLanes ? nodes.size() : i;
    for (; i < end; ++i) {
      newcomers.distances[count] = distances[i];
      newcomers.nodes[count] = nodes[i];
      count += static_cast<std::size_t>(distances[i] < bar);
    }
    if (count != 0) merge(sorted, newcomers, count);
  }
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
