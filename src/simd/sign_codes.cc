#include "simd/sign_codes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/sign_codes.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

using U64 = hn::ScalableTag<std::uint64_t>;
constexpr std::size_t kFieldsTogether = kVectorBytes / 8;

// Where each of the eight fields of the bit strings lies: its low bits in one row, and any others
// in the next.
template <int kBits>
struct Fields {
  std::array<std::uint64_t, 8> row{}, shift{}, back_shift{}, low_mask{}, high_mask{};

  constexpr Fields() {
    for (std::size_t field = 0; field < 8; ++field) {
      const std::size_t first = field / kFieldsTogether * kFieldsTogether;
      row[field] = field * kBits / 8 - first * kBits / 8;
      shift[field] = field * kBits % 8;
      back_shift[field] = 8 - shift[field];
      low_mask[field] = low_bits(kBits) & low_bits(back_shift[field]);
      high_mask[field] = low_bits(kBits) - low_mask[field];
    }
  }
};

// The other lanes are zero. A masked load would wait for the cache line that lies past the words.
template <std::size_t kCount, class Tag>
HWY_INLINE hn::Vec<Tag> load_first_words(Tag tag, const std::byte* from) {
  constexpr std::size_t kAll = hn::MaxLanes(Tag());
  if constexpr (kCount == 0) {
    return hn::Zero(tag);
  } else if constexpr (kCount >= kAll) {
    const hn::Repartition<std::uint8_t, Tag> bytes;
    return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
  } else {
    constexpr std::size_t kFront = std::min(kCount, kAll / 2);
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_first_words<kCount - kFront>(half, from + 8 * kFront),
                       load_first_words<kFront>(half, from));
  }
}

HWY_INLINE void widen_bytes(hn::Vec<I8> bytes, Ints (&words)[4]) {
  const hn::Half<I8> half;
  const hn::Half<decltype(half)> quarter;
  const auto front = hn::LowerHalf(half, bytes);
  const auto back = hn::UpperHalf(half, bytes);
  words[0] = hn::PromoteTo(I32(), hn::LowerHalf(quarter, front));
  words[1] = hn::PromoteTo(I32(), hn::UpperHalf(quarter, front));
  words[2] = hn::PromoteTo(I32(), hn::LowerHalf(quarter, back));
  words[3] = hn::PromoteTo(I32(), hn::UpperHalf(quarter, back));
}

// The magnitudes of a vector's worth of 64 dimensions, from field kFirst on.
template <int kBits, std::size_t kFirst>
HWY_INLINE Bytes magnitudes_at(const std::byte* rows) {
  if constexpr (kBits == 0) {
    return hn::Zero(U8());
  } else {
    static constexpr Fields<kBits> kFields;
    constexpr std::size_t kFirstRow = kFirst * kBits / 8;
    const auto constant = [](const auto& values)
                              HWY_ATTR { return hn::LoadU(U64(), &values[kFirst]); };
    const auto places = hn::IndicesFromVec(U64(), constant(kFields.row));
    const auto low = hn::TableLookupLanes(
        load_first_words<kBits - kFirstRow>(U64(), rows + 8 * kFirstRow), places);
    auto fields = hn::And(hn::Shr(low, constant(kFields.shift)), constant(kFields.low_mask));
    if constexpr (8 % kBits != 0) {
      const auto high = hn::TableLookupLanes(
          load_first_words<kBits - kFirstRow - 1>(U64(), rows + 8 * kFirstRow + 8), places);
      fields = hn::Or(fields, hn::And(hn::Shl(high, constant(kFields.back_shift)),
                                      constant(kFields.high_mask)));
    }
    return hn::BitCast(U8(), fields);
  }
}

// As a whole number, an inverted magnitude is one less than its negative, so adding a half then
// gives either sign its value.
template <int kBits, std::size_t kFirst>
HWY_INLINE void add_fields(const float* vector, const std::byte* signs, const std::byte* rows,
                           Floats (&sums)[4]) {
  // LoadMaskBits() may read all eight bytes.
  std::uint8_t sign_bits[8] = {};
  std::memcpy(sign_bits, signs + kFirst, kFieldsTogether);
  const Bytes negative = hn::VecFromMask(U8(), hn::Not(hn::LoadMaskBits(U8(), sign_bits)));
  Ints values[4];
  if constexpr (kBits < 8) {
    widen_bytes(hn::BitCast(I8(), hn::Xor(magnitudes_at<kBits, kFirst>(rows), negative)), values);
  } else {
    Ints flips[4];
    widen_bytes(hn::BitCast(I8(), magnitudes_at<kBits, kFirst>(rows)), values);
    widen_bytes(hn::BitCast(I8(), negative), flips);
    for (std::size_t v = 0; v < 4; ++v)
      values[v] = hn::Xor(hn::And(values[v], hn::Set(I32(), 0xFF)), flips[v]);
  }
  NEARMOST_UNROLL
  for (std::size_t v = 0; v < 4; ++v) {
    const Floats value = hn::Add(hn::ConvertTo(F32(), values[v]), hn::Set(F32(), 0.5F));
    sums[v] = hn::MulAdd(load_floats(vector + 8 * kFirst + v * kLanes), value, sums[v]);
  }
}

template <int kBits, std::size_t... kSteps>
HWY_INLINE float signed_dot(std::span<const float> vector, const std::byte* code,
                            const std::byte* ahead, std::index_sequence<kSteps...>) {
  Floats sums[4] = {hn::Zero(F32()), hn::Zero(F32()), hn::Zero(F32()), hn::Zero(F32())};
  for (std::size_t i = 0; i < vector.size(); i += 64) {
    prefetch(ahead + i / 8 * (kBits + 1), 8 * (kBits + 1));
    const std::byte* rows = code + (vector.size() + i * kBits) / 8;
    (add_fields<kBits, kSteps * kFieldsTogether>(&vector[i], code + i / 8, rows, sums), ...);
  }
  return sum_of(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

template <int kBits>
void dots_for(std::span<const float> vector, std::span<const std::byte* const> codes, float* out) {
  for (std::size_t i = 0; i < codes.size(); ++i) {
    out[i] = signed_dot<kBits>(vector, codes[i], codes[std::min(i + 2, codes.size() - 1)],
                               std::make_index_sequence<8 / kFieldsTogether>());
  }
}

}  // namespace

void signed_dots(std::span<const float> vector, std::span<const std::byte* const> codes,
                 std::size_t bits, float* out) {
  static constexpr std::array kByBits = {dots_for<0>, dots_for<1>, dots_for<2>,
                                         dots_for<3>, dots_for<4>, dots_for<5>,
                                         dots_for<6>, dots_for<7>, dots_for<kMostMagnitudeBits>};
  kByBits[bits](vector, codes, out);
}

Alignment split_signs(std::span<const float> values, float scale, float greatest, std::byte* signs,
                      std::uint8_t* magnitudes) {
  Floats sizes = hn::Zero(F32());
  Floats products = sizes;
  for (std::size_t first = 0; first < values.size(); first += 32) {
    Floats is_positive[32 / kLanes];
    NEARMOST_UNROLL
    for (std::size_t v = 0; v < 32 / kLanes; ++v) {
      const Floats value = load_floats(&values[first + v * kLanes]);
      const Floats size = hn::Abs(value);
      const Ints magnitude = hn::ConvertTo(
          I32(), hn::Min(hn::Mul(size, hn::Set(F32(), scale)), hn::Set(F32(), greatest)));
      const hn::Rebind<std::uint8_t, F32> narrow;
      hn::StoreU(hn::DemoteTo(narrow, magnitude), narrow, magnitudes + first + v * kLanes);
      is_positive[v] = hn::VecFromMask(F32(), hn::Ge(value, hn::Zero(F32())));
      sizes = hn::Add(sizes, size);
      products = hn::MulAdd(size, hn::ConvertTo(F32(), magnitude), products);
    }
    store(bits_of_32(is_positive), signs + first / 8);
  }
  const float of_signs = sum_of(sizes) / 2;
  return {of_signs, of_signs + sum_of(products)};
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(signed_dots);
void signed_dots(std::span<const float> vector, std::span<const std::byte* const> codes,
                 std::size_t bits, float* out) {
  HWY_DYNAMIC_DISPATCH(signed_dots)(vector, codes, bits, out);
}

HWY_EXPORT(split_signs);
Alignment split_signs(std::span<const float> values, float scale, float greatest, std::byte* signs,
                      std::uint8_t* magnitudes) {
  return HWY_DYNAMIC_DISPATCH(split_signs)(values, scale, greatest, signs, magnitudes);
}

// A 64-bit word holds a byte of all eight bit strings.
void pack_magnitudes(std::span<const std::uint8_t> magnitudes, std::size_t bits, std::byte* rows) {
  std::uint64_t row = 0;
  std::size_t used = 0;
  for (std::size_t i = 0; i < magnitudes.size(); i += 8) {
    const auto fields = load<std::uint64_t>(&std::as_bytes(magnitudes)[i]);
    row |= (fields & low_bits(8 - used)) << used;
    used += bits;
    if (used < 8) continue;
    store(row, std::exchange(rows, rows + 8));
    used -= 8;
    row = (fields >> (bits - used)) & low_bits(used);
  }
}

void unpack_magnitudes(const std::byte* rows, std::size_t bits,
                       std::span<std::uint8_t> magnitudes) {
  for (std::size_t i = 0; i < magnitudes.size(); i += 8) {
    const std::byte* row = rows + i / 8 * bits / 8 * 8;
    const std::size_t shift = i / 8 * bits % 8;
    const std::size_t here = std::min(bits, 8 - shift);
    std::uint64_t fields = bits == 0 ? 0 : (load<std::uint64_t>(row) >> shift) & low_bits(here);
    if (here < bits) fields |= (load<std::uint64_t>(row + 8) & low_bits(bits - here)) << here;
    store(fields, &std::as_writable_bytes(magnitudes)[i]);
  }
}

}  // namespace nearmost::simd
#endif
