#include "simd/distances.h"

#include <algorithm>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/distances.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

enum class Sum : std::uint8_t { squared_distance, dot, dot_and_norm };

struct Sums {
  // Written out, since GCC compiles an implicit constructor for no target.
  HWY_INLINE Sums() : main(hn::Zero(F32())), norm(hn::Zero(F32())) {}

  Floats main;
  Floats norm;
};

template <Sum kSum>
HWY_INLINE void accumulate(Floats query, Floats row, Sums& sums) {
  if constexpr (kSum == Sum::squared_distance) {
    const Floats difference = hn::Sub(query, row);
    sums.main = hn::MulAdd(difference, difference, sums.main);
  } else {
    sums.main = hn::MulAdd(query, row, sums.main);
    if constexpr (kSum == Sum::dot_and_norm) sums.norm = hn::MulAdd(row, row, sums.norm);
  }
}

// The last `rest` values of a row, with zeros in the other lanes.
HWY_INLINE Floats load_tail(const void* row, std::size_t dimension, std::size_t rest) {
  const auto* bytes = static_cast<const std::byte*>(row);
  if (dimension >= kLanes) {
    return hn::IfThenZeroElse(hn::FirstN(F32(), kLanes - rest),
                              load_floats(bytes + 4 * (dimension - kLanes)));
  }
  Floats values = hn::Zero(F32());
  for (std::size_t i = dimension; i-- > 0;) {
    values = hn::IfThenElse(hn::FirstN(F32(), i + 1), hn::Set(F32(), load<float>(bytes + 4 * i)),
                            values);
  }
  return values;
}

// Rows are often scattered, so each group fetches the group after it as it goes.
template <Sum kSum, std::size_t kRows>
HWY_INLINE void score_group(std::span<const float> query, const std::byte* const* rows,
                            const std::byte* const* ahead, float* out, float* norms) {
  const std::size_t dimension = query.size();
  Sums even[kRows];
  Sums odd[kRows];
  std::size_t j = 0;
  for (; j + 2 * kLanes <= dimension; j += 2 * kLanes) {
    const Floats first = load_floats(&query[j]);
    const Floats second = load_floats(&query[j + kLanes]);
    NEARMOST_UNROLL
    for (std::size_t r = 0; r < kRows; ++r) {
      prefetch(ahead[r] + 4 * j, 2 * kVectorBytes);
      accumulate<kSum>(first, load_floats(rows[r] + 4 * j), even[r]);
      accumulate<kSum>(second, load_floats(rows[r] + 4 * (j + kLanes)), odd[r]);
    }
  }
  if (j + kLanes <= dimension) {
    NEARMOST_UNROLL
    for (std::size_t r = 0; r < kRows; ++r) {
      accumulate<kSum>(load_floats(&query[j]), load_floats(rows[r] + 4 * j), even[r]);
    }
    j += kLanes;
  }
  if (j < dimension) {
    const Floats tail = load_tail(query.data(), dimension, dimension - j);
    NEARMOST_UNROLL
    for (std::size_t r = 0; r < kRows; ++r) {
      accumulate<kSum>(tail, load_tail(rows[r], dimension, dimension - j), odd[r]);
    }
  }
  NEARMOST_UNROLL
  for (std::size_t r = 0; r < kRows; ++r) {
    prefetch(ahead[r] + 4 * dimension - 1);
    out[r] = sum_of(hn::Add(even[r].main, odd[r].main));
    if constexpr (kSum == Sum::dot_and_norm) norms[r] = sum_of(hn::Add(even[r].norm, odd[r].norm));
  }
}

template <Sum kSum>
void score_rows(std::span<const float> query, RowPointers rows, float* out, float* norms) {
  // As many rows as have registers for their sums.
  constexpr std::size_t kGroup = kSum == Sum::dot_and_norm ? 3 : 4;
  const std::size_t count = rows.size();
  for (const std::byte* row : rows.first(std::min(count, kGroup))) {
    prefetch(row, std::min<std::size_t>(query.size_bytes(), 512));
  }
  std::size_t i = 0;
  for (; i + kGroup <= count; i += kGroup) {
    const std::size_t ahead = std::min(i + kGroup, count - kGroup);
    score_group<kSum, kGroup>(query, &rows[i], &rows[ahead], out + i, norms + i);
  }
  for (; i < count; ++i) {
    score_group<kSum, 1>(query, &rows[i], &rows[std::min(i + 1, count - 1)], out + i, norms + i);
  }
}

}  // namespace

void squared_distances(std::span<const float> query, RowPointers rows, float* out) {
  score_rows<Sum::squared_distance>(query, rows, out, out);
}

void dot_products(std::span<const float> query, RowPointers rows, float* out) {
  score_rows<Sum::dot>(query, rows, out, out);
}

void dots_and_squared_norms(std::span<const float> query, RowPointers rows, float* dots,
                            float* norms) {
  score_rows<Sum::dot_and_norm>(query, rows, dots, norms);
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(squared_distances);
void squared_distances(std::span<const float> query, RowPointers rows, float* out) {
  HWY_DYNAMIC_DISPATCH(squared_distances)(query, rows, out);
}

HWY_EXPORT(dot_products);
void dot_products(std::span<const float> query, RowPointers rows, float* out) {
  HWY_DYNAMIC_DISPATCH(dot_products)(query, rows, out);
}

HWY_EXPORT(dots_and_squared_norms);
void dots_and_squared_norms(std::span<const float> query, RowPointers rows, float* dots,
                            float* norms) {
  HWY_DYNAMIC_DISPATCH(dots_and_squared_norms)(query, rows, dots, norms);
}

float squared_norm(std::span<const float> values) {
  const std::byte* row = std::as_bytes(values).data();
  float norm = 0;
  dot_products(values, {&row, 1}, &norm);
  return norm;
}

}  // namespace nearmost::simd
#endif
