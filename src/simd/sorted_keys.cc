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

constexpr std::size_t kKeyLanes = kLanes / 2;

// Ranking new keys among themselves takes the square of their number.
constexpr std::size_t kKeysTogether = 32;
constexpr std::size_t kMostKeys = kKeysTogether + 2 * kLanes;
constexpr std::size_t kKeyStep = 16;
constexpr std::size_t kCopyStep = 2 * kKeyLanes;
static_assert(kMostKeys + kKeyStep <= kKeySlack);

// A block of keys is held in registers.
constexpr std::size_t kVectors = 4;
constexpr std::size_t kBlock = kVectors * kKeyLanes;
constexpr std::size_t kMostSifted = 3 * kBlock;

// Those that passed the bar.
struct Newcomers {
  float distances[kMostKeys];
  std::uint32_t nodes[kMostKeys];
};

// key_of() for each, in whole vectors.
HWY_INLINE void make_keys(const Newcomers& newcomers, std::size_t count, double* keys) {
  const hn::Rebind<float, F64> floats;
  const hn::Rebind<std::uint32_t, F64> words;
  const hn::RebindToUnsigned<F64> longs;
  for (std::size_t i = 0; i < count; i += kKeyLanes) {
    const auto finite =
        hn::Max(hn::LoadU(floats, newcomers.distances + i), hn::Set(floats, -FLT_MAX));
    const Doubles ordinary = hn::Add(hn::PromoteTo(F64(), finite), hn::Set(F64(), kLeastKey));
    const auto is_negative =
        hn::BitCast(longs, hn::VecFromMask(F64(), hn::Lt(ordinary, hn::Zero(F64()))));
    const auto nodes = hn::Xor(hn::PromoteTo(longs, hn::LoadU(words, newcomers.nodes + i)),
                               hn::ShiftRight<33>(is_negative));
    const auto high = hn::ShiftLeft<32>(hn::ShiftRight<32>(hn::BitCast(longs, ordinary)));
    hn::StoreU(hn::BitCast(F64(), hn::Or(high, hn::ShiftLeft<1>(nodes))), F64(), keys + i);
  }
}

// Inserts each key into a sorted block that is held in registers, and writes the keys that fall off
// its end to `fallen`, before which there is a vector to spare.
HWY_INLINE void sift_block(double* block, std::size_t size, const double* keys, std::size_t count,
                           double* fallen) {
  Doubles held[kVectors];
  NEARMOST_UNROLL
  for (std::size_t v = 0; v < kVectors; ++v) {
    const auto is_key = hn::Lt(hn::Iota(F64(), v * kKeyLanes), hn::Set(F64(), size));
    held[v] =
        hn::IfThenElse(is_key, hn::LoadU(F64(), block + v * kKeyLanes), hn::Set(F64(), INFINITY));
  }
  for (std::size_t i = count; i-- > 0;) {
    const Doubles key = hn::Set(F64(), keys[i]);
    hn::StoreU(hn::Max(held[kVectors - 1], key), F64(), fallen + i + 1 - kKeyLanes);
    NEARMOST_UNROLL
    for (std::size_t back = 1; back <= kVectors; ++back) {
      const std::size_t v = kVectors - back;
      held[v] = hn::Min(held[v], hn::Max(shifted_up(v == 0 ? key : held[v - 1], held[v]), key));
    }
  }
  NEARMOST_UNROLL
  for (std::size_t v = 0; v < kVectors; ++v) hn::StoreU(held[v], F64(), block + v * kKeyLanes);
}

// Takes each key through the whole array, which is the quickest way while that is short.
HWY_INLINE void sift(SortedKeys& sorted, double* added, std::size_t count) {
  double room[kKeyLanes + kMostKeys];
  double* fallen = room + kKeyLanes;
  const std::size_t size = std::min(sorted.size + count, sorted.capacity);
  for (std::size_t first = 0; first < size; first += kBlock) {
    sift_block(sorted.keys + first, sorted.size - std::min(first, sorted.size), added, count,
               fallen);
    std::swap(added, fallen);
  }
  sorted.size = size;
  sorted.cursor = 0;
}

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
HWY_INLINE void merge(SortedKeys& sorted, double* added, std::size_t count) {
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
    if (count == 0) continue;
    double room[kKeyLanes + kMostKeys + kKeyStep];
    double* added = room + kKeyLanes;
    make_keys(newcomers, count, added);
    if (sorted.size <= kMostSifted) {
      sift(sorted, added, count);
    } else {
      merge(sorted, added, count);
    }
  }
}

std::size_t take_keys(SortedKeys& sorted, std::size_t width, double last,
                      std::span<std::uint32_t> nodes) {
  constexpr std::size_t kStep = 32;
  const hn::RebindToUnsigned<F64> longs;
  const std::size_t end = std::min(sorted.size, width);
  std::size_t count = 0;
  for (std::size_t first = sorted.cursor / kStep * kStep; first < end; first += kStep) {
    std::uint64_t open = 0;
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < kStep; i += kKeyLanes) {
      const Doubles keys = hn::LoadU(F64(), sorted.keys + first + i);
      const auto is_flagged =
          hn::RebindMask(F64(), hn::TestBit(hn::BitCast(longs, keys), hn::Set(longs, 1)));
      open |= bits_of(F64(), hn::AndNot(is_flagged, hn::Le(keys, hn::Set(F64(), last)))) << i;
    }
    for (open &= (std::uint64_t{1} << std::min(kStep, end - first)) - 1; open != 0;
         open &= open - 1) {
      sorted.cursor = first + std::countr_zero(open);
      double& key = sorted.keys[sorted.cursor];
      nodes[count] = node_of(key);
      key = std::bit_cast<double>(std::bit_cast<std::uint64_t>(key) | 1);
      if (++count == nodes.size()) return count;
    }
  }
  return count;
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

HWY_EXPORT(take_keys);
std::size_t take_keys(SortedKeys& sorted, std::size_t width, double last,
                      std::span<std::uint32_t> nodes) {
  return HWY_DYNAMIC_DISPATCH(take_keys)(sorted, width, last, nodes);
}

}  // namespace nearmost::simd
#endif
