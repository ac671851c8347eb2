#include "simd/quantize.h"

#include <algorithm>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/quantize.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {

Spread subtract_centre(const void* vector, float scale, std::span<const float> centre,
                       float* residual) {
  const auto* bytes = static_cast<const std::byte*>(vector);
  const std::size_t dimension = centre.size();
  const std::size_t whole = dimension / kLanes * kLanes;
  Floats least = hn::Zero(F32());
  Floats greatest = least;
  Floats norms[2] = {least, least};
  for (std::size_t i = 0; i < whole; i += kLanes) {
    const Floats value =
        hn::MulSub(load_floats(bytes + 4 * i), hn::Set(F32(), scale), load_floats(&centre[i]));
    hn::StoreU(value, F32(), residual + i);
    least = hn::Min(least, value);
    greatest = hn::Max(greatest, value);
    // Two chains in turn hide the latency of the multiply-add.
    const Floats sum = hn::MulAdd(value, value, norms[0]);
    norms[0] = norms[1];
    norms[1] = sum;
  }
  Spread spread{min_of(least), max_of(greatest), sum_of(hn::Add(norms[0], norms[1]))};
  for (std::size_t i = whole; i < dimension; ++i) {
    const float value = residual[i] = load<float>(bytes + 4 * i) * scale - centre[i];
    spread = {std::min(spread.least, value), std::max(spread.greatest, value),
              spread.squared_norm + value * value};
  }
  std::fill(residual + dimension, residual + padded_size(dimension), 0.0F);
  return spread;
}

Rounding round_to_levels(const float* values, std::size_t dimension, const Levels& levels,
                         std::int8_t* codes) {
  const Floats low = hn::Set(F32(), levels.low);
  const Floats step = hn::Set(F32(), levels.step);
  const Floats per_step = hn::Set(F32(), levels.step == 0 ? 0 : 1 / levels.step);
  const Floats least = hn::Set(F32(), levels.least_code);
  const Floats greatest = hn::Set(F32(), levels.greatest_code);
  Floats norms = hn::Zero(F32());
  Floats errors = norms;
  Floats sums = norms;
  const auto round_vector = [&](std::size_t i, const auto& keep) HWY_ATTR {
    const Floats value = load_floats(values + i);
    const Floats code =
        keep(hn::Round(hn::Min(hn::Max(hn::Mul(hn::Sub(value, low), per_step), least), greatest)));
    const Floats decoded = keep(hn::MulAdd(code, step, low));
    const Floats error = hn::Sub(value, decoded);
    norms = hn::MulAdd(decoded, decoded, norms);
    errors = hn::MulAdd(error, error, errors);
    sums = hn::Add(sums, code);
    const hn::Rebind<std::int8_t, F32> narrow;
    hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(I32(), code)), narrow, codes + i);
  };
  std::size_t i = 0;
  for (; i + kLanes <= dimension; i += kLanes) {
    round_vector(i, [](Floats all) HWY_ATTR { return all; });
  }
  for (; i < padded_size(dimension); i += kLanes) {
    const auto real = hn::FirstN(F32(), i < dimension ? dimension - i : 0);
    round_vector(i, [&](Floats all) HWY_ATTR { return hn::IfThenElseZero(real, all); });
  }
  return {sum_of(norms), sum_of(errors), sum_of(sums)};
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(subtract_centre);
Spread subtract_centre(const void* vector, float scale, std::span<const float> centre,
                       float* residual) {
  return HWY_DYNAMIC_DISPATCH(subtract_centre)(vector, scale, centre, residual);
}

HWY_EXPORT(round_to_levels);
Rounding round_to_levels(const float* values, std::size_t dimension, const Levels& levels,
                         std::int8_t* codes) {
  return HWY_DYNAMIC_DISPATCH(round_to_levels)(values, dimension, levels, codes);
}

}  // namespace nearmost::simd
#endif
