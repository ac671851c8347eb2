#include "simd/table_blocks.h"

#include <algorithm>
#include <array>
#include <cfloat>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/table_blocks.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

// No wider than a column.
using Column8 = hn::CappedTag<std::uint8_t, kTableRows>;
using ColumnSigned8 = hn::RebindToSigned<Column8>;
using Codes = hn::Vec<Column8>;

constexpr std::size_t kWidth = hn::MaxLanes(Column8());
// As many bytes as a 16-bit sum can take.
constexpr std::size_t kColumnsPerWidening = 256;
constexpr std::size_t kPrefetchDistance = 3584;

// A vector that is wider than a column spans two blocks, `stride` bytes apart.
template <class Tag>
constexpr bool kSpansTwo = hn::MaxLanes(Tag()) * sizeof(hn::TFromD<Tag>) > kTableRows;

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_across(Tag tag, const std::uint8_t* from, std::size_t stride) {
  if constexpr (kSpansTwo<Tag>) {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_across(half, from + stride, 0), load_across(half, from, 0));
  } else {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<Tag>*>(from));
  }
}

template <class Tag>
HWY_INLINE void store_across(hn::Vec<Tag> values, Tag tag, float* to) {
  if constexpr (kSpansTwo<Tag>) {
    const hn::Half<Tag> half;
    hn::StoreU(hn::LowerHalf(half, values), half, to);
    hn::StoreU(hn::UpperHalf(half, values), half, to + kTableRows);
  } else {
    hn::StoreU(values, tag, to);
  }
}

// The lookups of one vector of code bytes.
template <class Tag>
struct Lookups {
  using Signed8 = hn::RebindToSigned<Tag>;
  using Tag16 = hn::Repartition<std::uint16_t, Tag>;
  using Tag32 = hn::Repartition<std::int32_t, Tag>;
  using Vector = hn::Vec<Tag>;

  // The entry at each index's low four bits, or 0 where its top bit is set.
  static HWY_INLINE Vector entries_at(const std::uint8_t* table, Vector indexes) {
#if HWY_TARGET != HWY_AVX3 && HWY_TARGET != HWY_AVX2
    indexes = hn::And(indexes, hn::Set(Tag(), 0x8F));
#endif
    return hn::TableLookupBytesOr0(hn::LoadDup128(Tag(), table), indexes);
  }

  static HWY_INLINE Vector look_up_nibbles(const std::uint8_t* tables, Vector codes) {
    const Vector mask = hn::Set(Tag(), 0x0F);
    const Vector high = hn::BitCast(Tag(), hn::ShiftRight<4>(hn::BitCast(Tag16(), codes)));
    return hn::Add(entries_at(tables, hn::And(codes, mask)),
                   entries_at(tables + 16, hn::And(high, mask)));
  }

  // Each quarter of a table is 4 rows of 16 entries, and each row is stored as its XOR with the row
  // before. Counting a code's low six bits down by 16s reads the rows up to its own, and zeros from
  // then on. Its top two bits then choose the quarter.
  static HWY_INLINE Vector look_up_bytes(const std::uint8_t* table, Vector codes) {
    Vector indexes[4] = {hn::And(codes, hn::Set(Tag(), 0x3F))};
    NEARMOST_UNROLL
    for (std::size_t row = 1; row < 4; ++row) {
      indexes[row] = hn::Sub(indexes[row - 1], hn::Set(Tag(), 16));
    }
    const auto quarter = [&](std::size_t number) HWY_ATTR {
      const std::uint8_t* rows = table + 64 * number;
      const Vector front = hn::Xor(entries_at(rows, indexes[0]), entries_at(rows + 16, indexes[1]));
      const Vector back =
          hn::Xor(entries_at(rows + 32, indexes[2]), entries_at(rows + 48, indexes[3]));
      return hn::BitCast(Signed8(), hn::Xor(front, back));
    };
    const auto bit_7 = hn::BitCast(Signed8(), codes);
    const auto bit_6 = hn::Add(bit_7, bit_7);
    const auto low = hn::IfNegativeThenElse(bit_6, quarter(1), quarter(0));
    const auto high = hn::IfNegativeThenElse(bit_6, quarter(3), quarter(2));
    return hn::BitCast(Tag(), hn::IfNegativeThenElse(bit_7, high, low));
  }

  // sums[j] gets the sums of bytes j, j + 4, j + 8 and so on.
  template <Lookup kLookup>
  static HWY_INLINE void sum_columns(const std::uint8_t* codes, std::size_t columns,
                                     std::size_t stride, const std::uint8_t* tables,
                                     hn::Vec<Tag32> (&sums)[4]) {
    NEARMOST_UNROLL
    for (auto& sum : sums) sum = hn::Zero(Tag32());
    for (std::size_t first = 0; first < columns; first += kColumnsPerWidening) {
      // Pairs of bytes are added as they lie. Taking off the odd bytes' share leaves the even
      // ones'.
      auto both = hn::Zero(Tag16());
      auto odd = both;
      const std::size_t end = std::min(columns, first + kColumnsPerWidening);
#pragma GCC unroll 2
      for (std::size_t column = first; column < end; ++column) {
        prefetch(codes + column * std::max(kTableRows, hn::MaxLanes(Tag())) + kPrefetchDistance);
        const Vector bytes = load_across(Tag(), codes + column * kTableRows, stride);
        const auto pairs = hn::BitCast(Tag16(), kLookup == Lookup::bytes
                                                    ? look_up_bytes(tables + 256 * column, bytes)
                                                    : look_up_nibbles(tables + 32 * column, bytes));
        both = hn::Add(both, pairs);
        odd = hn::Add(odd, hn::ShiftRight<8>(pairs));
      }
      const hn::Vec<Tag16> halves[2] = {hn::Sub(both, hn::ShiftLeft<8>(odd)), odd};
      NEARMOST_UNROLL
      for (std::size_t j = 0; j < 2; ++j) {
        const auto words = hn::BitCast(hn::RebindToUnsigned<Tag32>(), halves[j]);
        sums[j] = hn::Add(sums[j], hn::And(hn::BitCast(Tag32(), words), hn::Set(Tag32(), 0xFFFF)));
        sums[j + 2] = hn::Add(sums[j + 2], hn::BitCast(Tag32(), hn::ShiftRight<16>(words)));
      }
    }
  }
};

// The floors of one block, or of two.
template <Lookup kLookup, class Tag>
HWY_INLINE void floors_at(const TableBlocks& blocks, std::size_t index, const TableQuery& query,
                          float* HWY_RESTRICT out) {
  constexpr std::size_t kBlocks = kSpansTwo<Tag> ? 2 : 1;
  constexpr std::size_t kFactorBytes = kTableRows * sizeof(float);
  const hn::Repartition<float, Tag> tag;
  const std::size_t stride = blocks.stride();
  const auto* block = reinterpret_cast<const std::uint8_t*>(blocks.data) + index * stride;
  const std::uint8_t* factors = block + blocks.columns * kTableRows;
  prefetch(block + kBlocks * blocks.columns * kTableRows + kPrefetchDistance,
           kBlocks * (kLookup == Lookup::signs ? 3 : 1) * kFactorBytes);
  for (std::size_t first = 0; first < kTableRows; first += kWidth) {
    hn::Vec<typename Lookups<Tag>::Tag32> sums[4];
    Lookups<Tag>::template sum_columns<kLookup>(block + first, blocks.columns, stride, query.tables,
                                                sums);
    NEARMOST_UNROLL
    for (std::size_t j = 0; j < 4; ++j) {
      const std::size_t row = 8 * j + first / 4;
      const auto factor = [&](std::size_t number) HWY_ATTR {
        return load_across(tag, factors + number * kFactorBytes + row * sizeof(float), stride);
      };
      const auto sum = hn::MulAdd(hn::ConvertTo(tag, sums[j]), hn::Set(tag, query.scale.step),
                                  hn::Set(tag, query.scale.offset));
      auto floor = hn::Add(factor(0), hn::Set(tag, query.base));
      if constexpr (kLookup == Lookup::signs) {
        floor = hn::MulAdd(factor(1), sum, floor);
        floor = hn::NegMulAdd(factor(2), hn::Set(tag, query.spread), floor);
      } else {
        floor = hn::Add(floor, sum);
      }
      const auto is_finite = hn::Lt(hn::Abs(floor), hn::Set(tag, kInfinity));
      store_across(hn::IfThenElse(is_finite, floor, hn::Set(tag, -FLT_MAX)), tag,
                   out + index * kTableRows + row);
    }
  }
}

template <Lookup kLookup>
void floors_for(const TableBlocks blocks, const TableQuery query, float* HWY_RESTRICT out) {
  std::size_t index = 0;
  if constexpr (kSpansTwo<U8>) {
    for (; index + 2 <= blocks.count; index += 2) floors_at<kLookup, U8>(blocks, index, query, out);
  }
  for (; index < blocks.count; ++index) floors_at<kLookup, Column8>(blocks, index, query, out);
}

// Where each of 32 entries finds its term for each of its four bits, among 8 weights' positive
// parts followed by their negative parts.
constexpr auto kTermPlaces = [] {
  std::array<std::array<std::uint8_t, 32>, 4> places{};
  for (std::size_t bit = 0; bit < 4; ++bit) {
    for (std::size_t entry = 0; entry < 32; ++entry) {
      places[bit][entry] = entry / 16 * 4 + bit + (((entry >> bit) & 1) != 0 ? 0 : 8);
    }
  }
  return places;
}();

struct Range {
  float least;
  float greatest;
};

HWY_INLINE Range range_of(const float* values, std::size_t count) {
  Floats least = load_floats(values);
  Floats greatest = least;
  for (std::size_t i = kLanes; i < count; i += kLanes) {
    least = hn::Min(least, load_floats(values + i));
    greatest = hn::Max(greatest, load_floats(values + i));
  }
  return {min_of(least), max_of(greatest)};
}

}  // namespace

void floors_of(const TableBlocks& blocks, const TableQuery& query, float* out) {
  static constexpr std::array kByLookup = {floors_for<Lookup::signs>, floors_for<Lookup::nibbles>,
                                           floors_for<Lookup::bytes>};
  kByLookup[static_cast<std::size_t>(blocks.lookup)](blocks, query, out);
}

std::size_t select_between(std::span<const float> values, float above, float at_most,
                           std::uint32_t* HWY_RESTRICT out) {
  std::size_t selected = 0;
  const hn::RebindToUnsigned<F32> words;
  auto places = hn::Iota(words, 0);
  for (std::size_t first = 0; first < values.size(); first += kLanes) {
    const Floats value = load_floats(&values[first]);
    const auto within =
        hn::And(hn::Gt(value, hn::Set(F32(), above)), hn::Le(value, hn::Set(F32(), at_most)));
    hn::StoreU(hn::Compress(places, hn::RebindMask(words, within)), words, out + selected);
    selected += hn::CountTrue(F32(), within);
    places = hn::Add(places, hn::Set(words, kLanes));
  }
  return selected;
}

std::int32_t make_sign_tables(std::span<const std::int8_t> weights,
                              std::uint8_t* HWY_RESTRICT tables) {
  const ColumnSigned8 tag;
  const hn::Repartition<std::uint64_t, Column8> words;
  auto magnitudes = hn::Zero(words);
  for (std::size_t i = 0; i < weights.size(); i += 8) {
    const auto eight = hn::Set(words, load<std::uint64_t>(&std::as_bytes(weights)[i]));
    const auto negated = hn::BitCast(words, hn::Neg(hn::BitCast(tag, eight)));
    const Codes terms = hn::BitCast(
        Column8(), hn::Max(hn::BitCast(tag, hn::OddEven(negated, eight)), hn::Zero(tag)));
    magnitudes = hn::Add(magnitudes, hn::SumsOf8(terms));
    for (std::size_t first = 0; first < 32; first += kWidth) {
      Codes entries = hn::Zero(Column8());
      NEARMOST_UNROLL
      for (const auto& places : kTermPlaces) {
        entries =
            hn::Add(entries, hn::TableLookupBytes(terms, hn::LoadU(Column8(), &places[first])));
      }
      hn::StoreU(entries, Column8(), tables + 4 * i + first);
    }
  }
  return static_cast<std::int32_t>(hn::GetLane(hn::SumOfLanes(words, magnitudes)) / (kWidth / 16));
}

TableScale make_code_tables(std::span<const float> entries, std::size_t width,
                            std::uint8_t* HWY_RESTRICT tables) {
  float widest = 0;
  for (std::size_t first = 0; first < entries.size(); first += width) {
    const Range range = range_of(&entries[first], width);
    widest = std::max(widest, range.greatest - range.least);
  }
  // Two nibbles' entries are added as bytes.
  const float top = width == 16 ? 127 : 255;
  const Floats per_step = hn::Set(F32(), widest > 1e-30F ? top / widest : 0);
  double offset = 0;
  for (std::size_t first = 0; first < entries.size(); first += width) {
    const float least = range_of(&entries[first], width).least;
    offset += least;
    for (std::size_t i = first; i < first + width; i += kLanes) {
      const Floats steps =
          hn::Mul(hn::Sub(load_floats(&entries[i]), hn::Set(F32(), least)), per_step);
      const hn::Rebind<std::uint8_t, F32> narrow;
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(I32(), steps)), narrow, tables + i);
    }
  }
  const hn::Full128<std::uint8_t> row;
  for (std::size_t quarter = 0; width == 256 && quarter < entries.size(); quarter += 64) {
    for (std::uint8_t* at = tables + quarter + 48; at > tables + quarter; at -= 16) {
      hn::StoreU(hn::Xor(hn::LoadU(row, at), hn::LoadU(row, at - 16)), row, at);
    }
  }
  return {widest / top, static_cast<float>(offset)};
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(floors_of);
void floors_of(const TableBlocks& blocks, const TableQuery& query, float* out) {
  HWY_DYNAMIC_DISPATCH(floors_of)(blocks, query, out);
}

HWY_EXPORT(select_between);
std::size_t select_between(std::span<const float> values, float above, float at_most,
                           std::uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(select_between)(values, above, at_most, out);
}

HWY_EXPORT(make_sign_tables);
std::int32_t make_sign_tables(std::span<const std::int8_t> weights, std::uint8_t* tables) {
  return HWY_DYNAMIC_DISPATCH(make_sign_tables)(weights, tables);
}

HWY_EXPORT(make_code_tables);
TableScale make_code_tables(std::span<const float> entries, std::size_t width,
                            std::uint8_t* tables) {
  return HWY_DYNAMIC_DISPATCH(make_code_tables)(entries, width, tables);
}

}  // namespace nearmost::simd
#endif
