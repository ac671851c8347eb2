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

// No wider than a row of magnitudes.
using RowFloat = hn::CappedTag<float, 8>;
using RowInt = hn::RebindToSigned<RowFloat>;
using RowByte = hn::Rebind<std::uint8_t, RowFloat>;

constexpr std::size_t kWidth = hn::MaxLanes(RowFloat());

HWY_INLINE hn::Vec<RowInt> widen(const std::byte* bytes) {
  return hn::PromoteTo(RowInt(),
                       hn::LoadU(RowByte(), reinterpret_cast<const std::uint8_t*>(bytes)));
}

// magnitude + 1/2 of the dimensions that are field kField of each bit string.
template <int kBits, int kField>
HWY_INLINE hn::Vec<RowFloat> size_of(const std::byte* rows) {
  const auto half = hn::Set(RowFloat(), 0.5F);
  if constexpr (kBits == 0) {
    return half;
  } else {
    constexpr int kRow = kField * kBits / 8;
    constexpr int kShift = kField * kBits % 8;
    auto field = widen(rows + 8 * kRow);
    if constexpr (kShift + kBits > 8) {
      field = hn::Or(field, hn::ShiftLeft<8>(widen(rows + 8 * (kRow + 1))));
    }
    // Scaling down in the multiply-add saves a shift.
    field = hn::And(field, hn::Set(RowInt(), ((1 << kBits) - 1) << kShift));
    return hn::MulAdd(hn::ConvertTo(RowFloat(), field), hn::Set(RowFloat(), 1.0F / (1 << kShift)),
                      half);
  }
}

template <int kBits, int kField>
HWY_INLINE void add_field(const float* vector, const std::byte* signs, const std::byte* rows,
                          hn::Vec<RowInt> lanes, hn::Vec<RowFloat>& sum) {
  const auto word = hn::Set(RowInt(), load<std::int32_t>(signs + kField / 4 * 4));
  const auto on_top = hn::Shl(word, hn::Sub(hn::Set(RowInt(), 31 - 8 * (kField % 4)), lanes));
  const auto flip = hn::AndNot(hn::BitCast(RowFloat(), on_top), hn::SignBit(RowFloat()));
  sum = hn::MulAdd(hn::Xor(hn::LoadU(RowFloat(), vector + 8 * kField), flip),
                   size_of<kBits, kField>(rows), sum);
}

template <int kBits, int... kFields>
HWY_INLINE float signed_dot(std::span<const float> vector, const std::byte* code,
                            const std::byte* ahead, std::integer_sequence<int, kFields...>) {
  hn::Vec<RowFloat> sums[2] = {hn::Zero(RowFloat()), hn::Zero(RowFloat())};
  for (std::size_t i = 0; i < vector.size(); i += 64) {
    prefetch(ahead + i / 8 * (kBits + 1), 8 * (kBits + 1));
    const std::byte* rows = code + (vector.size() + i * kBits) / 8;
    for (std::size_t lane = 0; lane < 8; lane += kWidth) {
      const auto lanes = hn::Iota(RowInt(), static_cast<std::int32_t>(lane));
      (add_field<kBits, kFields>(&vector[i + lane], code + i / 8, rows + lane, lanes,
                                 sums[kFields % 2]),
       ...);
    }
  }
  return hn::GetLane(hn::SumOfLanes(RowFloat(), hn::Add(sums[0], sums[1])));
}

template <int kBits>
void dots_for(std::span<const float> vector, std::span<const std::byte* const> codes, float* out) {
  for (std::size_t i = 0; i < codes.size(); ++i) {
    out[i] = signed_dot<kBits>(vector, codes[i], codes[std::min(i + 2, codes.size() - 1)],
                               std::make_integer_sequence<int, 8>());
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
namespace {

// The low `bits` bits of each of eight bytes.
constexpr std::uint64_t low_bits(std::size_t bits) {
  return 0x0101010101010101 * ((std::uint64_t{1} << bits) - 1);
}

}  // namespace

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
