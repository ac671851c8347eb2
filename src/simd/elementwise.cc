#include "simd/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/elementwise.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

// Calls step(tag, index) with whole vectors, then lane by lane.
template <class Step>
HWY_INLINE void for_lanes(std::size_t count, const Step& step) {
  std::size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) step(F32(), i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

template <class Stored, class Tag>
HWY_INLINE auto load_as_ints(Tag, const std::byte* from) {
  const hn::Rebind<Stored, Tag> narrow;
  const auto bytes = hn::LoadU(hn::Repartition<std::uint8_t, decltype(narrow)>(),
                               reinterpret_cast<const std::uint8_t*>(from));
  return hn::PromoteTo(hn::RebindToSigned<Tag>(), hn::BitCast(narrow, bytes));
}

template <class Tag, class Codes>
HWY_INLINE void store_decoded(Tag tag, Codes codes, float low, float step, const float* offsets,
                              float* out) {
  const auto value = hn::MulAdd(hn::ConvertTo(tag, codes), hn::Set(tag, step), hn::Set(tag, low));
  hn::StoreU(hn::Add(hn::LoadU(tag, offsets), value), tag, out);
}

std::size_t count_at_most(std::span<const float> values, float cutoff) {
  Ints counts = hn::Zero(I32());
  for (std::size_t i = 0; i < values.size(); i += kLanes) {
    const auto within = hn::Le(load_floats(&values[i]), hn::Set(F32(), cutoff));
    counts = hn::Sub(counts, hn::BitCast(I32(), hn::VecFromMask(F32(), within)));
  }
  return hn::GetLane(hn::SumOfLanes(I32(), counts));
}

}  // namespace

bool all_below(std::span<const float> values, float limit) {
  // As integers, magnitudes keep their order and NaN is the greatest.
  Ints greatest = hn::Zero(I32());
  std::size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    greatest = hn::Max(greatest, hn::BitCast(I32(), hn::Abs(load_floats(&values[i]))));
  }
  bool below = hn::AllTrue(F32(), hn::Lt(hn::BitCast(F32(), greatest), hn::Set(F32(), limit)));
  for (; i < values.size(); ++i) below &= std::abs(values[i]) < limit;
  return below;
}

void add_scaled(const float* values, float factor, std::span<float> sums) {
  for_lanes(sums.size(), [&](auto tag, std::size_t i) HWY_ATTR {
    hn::StoreU(
        hn::MulAdd(hn::LoadU(tag, values + i), hn::Set(tag, factor), hn::LoadU(tag, &sums[i])), tag,
        &sums[i]);
  });
}

float cutoff_for(std::span<const float> values, std::size_t count) {
  // The least value of each residue modulo 32: these are 32 different values, and all small.
  constexpr std::size_t kVectors = 32 / kLanes;
  Floats least[kVectors];
  for (Floats& vector : least) vector = hn::Set(F32(), kInfinity);
  for (std::size_t i = 0; i < values.size(); i += 32) {
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      least[v] = hn::Min(least[v], load_floats(&values[i + v * kLanes]));
    }
  }
  Floats lowest = least[0];
  Floats highest = least[0];
  for (const Floats& vector : least) {
    lowest = hn::Min(lowest, vector);
    highest = hn::Max(highest, vector);
  }
  float low = min_of(lowest);
  if (count == 1) return low;
  float high = max_of(highest);
  if (high == kInfinity || (count > 32 && count_at_most(values, high) < count)) {
    high = low;
    for (const float value : values) high = std::max(high, value == kInfinity ? low : value);
  }
  for (int round = 0; round < 24; ++round) {
    const float middle = low / 2 + high / 2;
    const std::size_t within = count_at_most(values, middle);
    if (within < count) {
      low = middle;
    } else {
      high = middle;
      if (within <= count + count / 8 + 1) break;
    }
  }
  return high;
}

void hadamard(std::span<float> values, float factor) {
  const std::size_t size = values.size();
  std::size_t half = 1;
  // Pairs that lie within one vector are swapped by a shuffle.
  for (; size >= kLanes && half < kLanes; half *= 2) {
    const Ints lane = hn::Iota(I32(), 0);
    const Ints bit = hn::Set(I32(), static_cast<std::int32_t>(half));
    const auto partner = hn::IndicesFromVec(F32(), hn::Xor(lane, bit));
    const Floats sign = hn::IfThenElse(hn::RebindMask(F32(), hn::TestBit(lane, bit)),
                                       hn::Set(F32(), -1), hn::Set(F32(), 1));
    for (std::size_t i = 0; i < size; i += kLanes) {
      const Floats own = load_floats(&values[i]);
      hn::StoreU(hn::MulAdd(own, sign, hn::TableLookupLanes(own, partner)), F32(), &values[i]);
    }
  }
  for (; half < size; half *= 2) {
    for (float* run = values.data(); run < values.data() + size; run += 2 * half) {
      for_lanes(half, [&](auto tag, std::size_t i) HWY_ATTR {
        const auto first = hn::LoadU(tag, run + i);
        const auto second = hn::LoadU(tag, run + half + i);
        hn::StoreU(hn::Add(first, second), tag, run + i);
        hn::StoreU(hn::Sub(first, second), tag, run + half + i);
      });
    }
  }
  for (float& value : values) value *= factor;
}

void widen_halves(const std::byte* halves, std::span<float> out) {
  for_lanes(out.size(), [&](auto tag, std::size_t i) HWY_ATTR {
    const hn::Rebind<hwy::float16_t, decltype(tag)> narrow;
    const auto* from = reinterpret_cast<const hwy::float16_t*>(halves) + i;
    hn::StoreU(hn::PromoteTo(tag, hn::LoadU(narrow, from)), tag, &out[i]);
  });
}

void decode_bytes(const std::byte* codes, float low, float step, const float* offsets,
                  std::span<float> out) {
  for_lanes(out.size(), [&](auto tag, std::size_t i) HWY_ATTR {
    store_decoded(tag, load_as_ints<std::int8_t>(tag, codes + i), low, step, offsets + i, &out[i]);
  });
}

void decode_nibbles(const std::byte* codes, float low, float step, const float* offsets,
                    std::span<float> out) {
  const std::size_t half = out.size() / 2;
  for_lanes(half, [&](auto tag, std::size_t i) HWY_ATTR {
    const auto both = load_as_ints<std::uint8_t>(tag, codes + i);
    const auto mask = hn::Set(hn::RebindToSigned<decltype(tag)>(), 0x0F);
    store_decoded(tag, hn::And(both, mask), low, step, offsets + i, &out[i]);
    store_decoded(tag, hn::ShiftRight<4>(both), low, step, offsets + half + i, &out[half + i]);
  });
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(all_below);
bool all_below(std::span<const float> values, float limit) {
  return HWY_DYNAMIC_DISPATCH(all_below)(values, limit);
}

HWY_EXPORT(add_scaled);
void add_scaled(const float* values, float factor, std::span<float> sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(values, factor, sums);
}

HWY_EXPORT(cutoff_for);
float cutoff_for(std::span<const float> values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(cutoff_for)(values, count);
}

HWY_EXPORT(hadamard);
void hadamard(std::span<float> values, float factor) {
  HWY_DYNAMIC_DISPATCH(hadamard)(values, factor);
}

HWY_EXPORT(widen_halves);
void widen_halves(const std::byte* halves, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(widen_halves)(halves, out);
}

HWY_EXPORT(decode_bytes);
void decode_bytes(const std::byte* codes, float low, float step, const float* offsets,
                  std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(decode_bytes)(codes, low, step, offsets, out);
}

HWY_EXPORT(decode_nibbles);
void decode_nibbles(const std::byte* codes, float low, float step, const float* offsets,
                    std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(decode_nibbles)(codes, low, step, offsets, out);
}

}  // namespace nearmost::simd
#endif
