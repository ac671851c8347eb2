#include "simd/distances.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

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

using Half = hwy::float16_t;

template <class Value>
HWY_INLINE Floats load_at(const void* values, std::size_t first) {
  const std::byte* from = static_cast<const std::byte*>(values) + sizeof(Value) * first;
  if constexpr (std::is_same_v<Value, Half>) {
    return hn::PromoteTo(F32(),
                         hn::LoadU(hn::Rebind<Half, F32>(), reinterpret_cast<const Half*>(from)));
  } else {
    return load_floats(from);
  }
}

// The last `rest` values of a row, with zeros in the other lanes.
template <class Value>
HWY_INLINE Floats load_tail(const void* row, std::size_t dimension, std::size_t rest) {
  if (dimension >= kLanes) {
    return hn::IfThenZeroElse(hn::FirstN(F32(), kLanes - rest),
                              load_at<Value>(row, dimension - kLanes));
  }
  if constexpr (std::is_same_v<Value, Half>) {
    std::array<std::uint16_t, kLanes> padded{};
    std::memcpy(padded.data(), row, sizeof(Half) * dimension);
    return load_at<Half>(padded.data(), 0);
  }
  const auto* bytes = static_cast<const std::byte*>(row);
  Floats values = hn::Zero(F32());
  for (std::size_t i = dimension; i-- > 0;) {
    values = hn::IfThenElse(hn::FirstN(F32(), i + 1), hn::Set(F32(), load<float>(bytes + 4 * i)),
                            values);
  }
  return values;
}

// Some queries against some rows. Each pair has sums of its own, which no other pair affects.
template <Sum kSum, class Value, std::size_t kQueries, std::size_t kRows>
struct Tile {
  const float* const* queries;
  std::size_t dimension;
  const std::byte* const* rows;

  HWY_INLINE void add_at(std::size_t j, Sums (&sums)[kQueries * kRows]) const {
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < kQueries * kRows; ++i) {
      accumulate<kSum>(load_at<float>(queries[i / kRows], j), load_at<Value>(rows[i % kRows], j),
                       sums[i]);
    }
  }

  HWY_INLINE void add_tail(std::size_t rest, Sums (&sums)[kQueries * kRows]) const {
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < kQueries * kRows; ++i) {
      accumulate<kSum>(load_tail<float>(queries[i / kRows], dimension, rest),
                       load_tail<Value>(rows[i % kRows], dimension, rest), sums[i]);
    }
  }

  // Rows are often scattered, so a lone query fetches those `ahead` as it goes.
  HWY_INLINE void score(const std::byte* const* ahead, float* out, std::size_t stride,
                        float* norms) const {
    constexpr std::size_t kFetched = kQueries == 1 ? kRows : 0;
    Sums even[kQueries * kRows];
    Sums odd[kQueries * kRows];
    std::size_t j = 0;
    for (; j + 2 * kLanes <= dimension; j += 2 * kLanes) {
      NEARMOST_UNROLL
      for (std::size_t r = 0; r != kFetched; ++r)
        prefetch(ahead[r] + sizeof(Value) * j, 2 * kLanes * sizeof(Value));
      add_at(j, even);
      add_at(j + kLanes, odd);
    }
    if (j + kLanes <= dimension) {
      add_at(j, even);
      j += kLanes;
    }
    if (j < dimension) add_tail(dimension - j, odd);
    NEARMOST_UNROLL
    for (std::size_t i = 0; i < kQueries * kRows; ++i) {
      if constexpr (kQueries == 1) prefetch(ahead[i] + sizeof(Value) * dimension - 1);
      out[i / kRows * stride + i % kRows] = sum_of(hn::Add(even[i].main, odd[i].main));
      if constexpr (kSum == Sum::dot_and_norm)
        norms[i] = sum_of(hn::Add(even[i].norm, odd[i].norm));
    }
  }
};

// `lead` is how many rows ahead a lone query fetches.
template <Sum kSum, class Value, std::size_t kQueries, std::size_t kRows>
HWY_INLINE void score_tiles(const float* const* queries, std::size_t dimension, RowPointers rows,
                            std::size_t lead, float* out, float* norms) {
  const std::size_t count = rows.size();
  std::size_t i = 0;
  for (; i + kRows <= count; i += kRows) {
    const std::size_t ahead = std::min(i + lead, count - kRows);
    Tile<kSum, Value, kQueries, kRows>{queries, dimension, &rows[i]}.score(&rows[ahead], out + i,
                                                                           count, norms + i);
  }
  for (; i < count; ++i) {
    const std::size_t ahead = std::min(i + 1, count - 1);
    Tile<kSum, Value, kQueries, 1>{queries, dimension, &rows[i]}.score(&rows[ahead], out + i, count,
                                                                       norms + i);
  }
}

template <Sum kSum, class Value>
void score_rows(std::span<const float> query, RowPointers rows, float* out, float* norms) {
  // As many rows as have registers for their sums.
  constexpr std::size_t kGroup = kSum == Sum::dot_and_norm && HWY_TARGET == HWY_AVX2 ? 3 : 4;
  // Memory needs a few kilobytes of requests to stay busy.
  const std::size_t row_bytes = query.size() * sizeof(Value);
  const std::size_t lead = row_bytes <= 512 ? 3 * kGroup : row_bytes <= 1024 ? 2 * kGroup : kGroup;
  for (const std::byte* row : rows.first(std::min(rows.size(), lead))) {
    prefetch(row, std::min<std::size_t>(row_bytes, 512));
  }
  const float* values = query.data();
  score_tiles<kSum, Value, 1, kGroup>(&values, query.size(), rows, lead, out, norms);
}

template <Sum kSum>
constexpr auto scorer_for(Element element) {
  return element == Element::fp16 ? score_rows<kSum, Half> : score_rows<kSum, float>;
}

template <Sum kSum>
void score_for_group(const QueryGroup& group, RowPointers rows, float* out) {
  constexpr std::size_t kRows = HWY_TARGET == HWY_AVX2 ? 2 : 4;
  score_tiles<kSum, float, QueryGroup::kSize, kRows>(group.values.data(), group.dimension, rows,
                                                     kRows, out, out);
}

}  // namespace

void squared_distances(std::span<const float> query, RowPointers rows, float* out,
                       Element element) {
  scorer_for<Sum::squared_distance>(element)(query, rows, out, out);
}

void dot_products(std::span<const float> query, RowPointers rows, float* out, Element element) {
  scorer_for<Sum::dot>(element)(query, rows, out, out);
}

void dots_and_squared_norms(std::span<const float> query, RowPointers rows, float* dots,
                            float* norms, Element element) {
  scorer_for<Sum::dot_and_norm>(element)(query, rows, dots, norms);
}

void squared_distances_of_group(const QueryGroup& group, RowPointers rows, float* out) {
  score_for_group<Sum::squared_distance>(group, rows, out);
}

void dot_products_of_group(const QueryGroup& group, RowPointers rows, float* out) {
  score_for_group<Sum::dot>(group, rows, out);
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(squared_distances);
void squared_distances(std::span<const float> query, RowPointers rows, float* out,
                       Element element) {
  HWY_DYNAMIC_DISPATCH(squared_distances)(query, rows, out, element);
}

HWY_EXPORT(dot_products);
void dot_products(std::span<const float> query, RowPointers rows, float* out, Element element) {
  HWY_DYNAMIC_DISPATCH(dot_products)(query, rows, out, element);
}

HWY_EXPORT(dots_and_squared_norms);
void dots_and_squared_norms(std::span<const float> query, RowPointers rows, float* dots,
                            float* norms, Element element) {
  HWY_DYNAMIC_DISPATCH(dots_and_squared_norms)(query, rows, dots, norms, element);
}

HWY_EXPORT(squared_distances_of_group);
void squared_distances_of_group(const QueryGroup& group, RowPointers rows, float* out) {
  HWY_DYNAMIC_DISPATCH(squared_distances_of_group)(group, rows, out);
}

HWY_EXPORT(dot_products_of_group);
void dot_products_of_group(const QueryGroup& group, RowPointers rows, float* out) {
  HWY_DYNAMIC_DISPATCH(dot_products_of_group)(group, rows, out);
}

float squared_norm(std::span<const float> values) {
  const std::byte* row = std::as_bytes(values).data();
  float norm = 0;
  dot_products(values, {&row, 1}, &norm);
  return norm;
}

}  // namespace nearmost::simd
#endif
