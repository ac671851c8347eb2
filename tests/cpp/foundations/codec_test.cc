#include "codec/codec.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "base/memory.h"
#include "codec/half.h"
#include "codec/linear_map.h"
#include "codec/rotation.h"
#include "simd/elementwise.h"
#include "support.h"

namespace nearmost::test {
namespace {

double dot(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += double{a[i]} * b[i];
  return sum;
}

TEST(Half, EveryValueSurvivesAndMidpointsGoToEven) {
  std::vector<std::uint16_t> halves(0x7C00);
  std::vector<float> expected(halves.size());
  for (std::size_t bits = 0; bits < halves.size(); ++bits) {
    halves[bits] = bits;
    const int exponent = static_cast<int>(bits >> 10);
    expected[bits] = std::ldexp(static_cast<float>(bits % 1024 + (exponent == 0 ? 0 : 1024)),
                                std::max(exponent, 1) - 25);
  }
  on_each_target([&] {
    std::vector<float> widened(halves.size() - 1);
    simd::widen_halves(std::as_bytes(std::span(halves)).data() + 2, widened);
    EXPECT_TRUE(std::ranges::equal(widened, std::span(expected).subspan(1)));
  });
  for (std::size_t bits = 0; bits + 1 < halves.size(); ++bits) {
    const float midpoint = (expected[bits] + expected[bits + 1]) / 2;
    ASSERT_EQ(to_half(-expected[bits]), bits | 0x8000);
    ASSERT_EQ(to_half(midpoint), bits + bits % 2);
    ASSERT_EQ(to_half(std::nextafter(midpoint, 0.0F)), bits);
  }
  EXPECT_EQ(to_half(std::nextafter(kHalfOverflow, 0.0F)), 0x7BFF);
}

std::vector<std::byte> encoded(const Codec& codec, const std::vector<float>& vector) {
  std::vector<std::byte> row(codec.row_bytes());
  codec.encode(vector.data(), row.data());
  return row;
}

TEST(RangeCodec, CodesRunFromEachVectorsLeastToItsGreatest) {
  const auto nibbles = encoded(*range_codec(Encoding::int4, {0, 0, 0, 0}), {0, 1, 2, 3});
  // The codes -8, -3, 2 and 7, each stored plus 8.
  EXPECT_THAT(copy_as<std::uint8_t>(std::span(nibbles).last(2)), testing::ElementsAre(0xA0, 0xF5));
  const auto bytes = encoded(*range_codec(Encoding::int8, {0, 0, 0, 0}), {0, 126.5F, 127.5F, 254});
  EXPECT_THAT(copy_as<std::int8_t>(std::span(bytes).last(4)),
              testing::ElementsAre(-127, -1, 1, 127));
}

TEST(RangeCodec, DecodesWithinHalfAStepAndAConstantExactly) {
  for (const Encoding encoding : {Encoding::int8, Encoding::int4}) {
    const auto codec = range_codec(encoding, std::vector<float>(30));
    std::vector<float> decoded(30);
    const auto vector = gaussians(30, 1);
    const auto row = encoded(*codec, vector);
    codec->decode(row.data(), decoded.data());
    EXPECT_THAT(decoded,
                testing::Pointwise(testing::FloatNear(0.501F * load<float>(&row[4])), vector));
    codec->decode(encoded(*codec, std::vector<float>(30, 0.3F)).data(), decoded.data());
    EXPECT_THAT(decoded, testing::Each(0.3F));
  }
}

TEST(Rotation, KeepsDotProductsAndSpreadsEnergy) {
  for (const std::size_t dimension : {1, 2, 3, 7, 64, 100, 385}) {
    const Rotation rotation = Rotation::from_seed(dimension, 7);
    auto a = gaussians(dimension, 1);
    auto b = gaussians(dimension, 2);
    const double before = dot(a, b);
    std::vector<float> spike(dimension);
    spike[0] = 1;
    for (auto* vector : {&a, &b, &spike}) rotation.apply(*vector);
    EXPECT_NEAR(dot(a, b), before, 1e-4);
    EXPECT_NEAR(dot(spike, spike), 1, 1e-5);
    EXPECT_THAT(spike, testing::Each(
                           testing::FloatNear(0, 4.5F / std::sqrt(static_cast<float>(dimension)))));
  }
}

// Files hold only the sign bits, so every step is part of their format.
TEST(Rotation, FollowsItsDefinition) {
  for (const std::size_t size : {8, 11, 12}) {
    constexpr std::size_t kSpan = 8;
    const Rotation rotation = Rotation::from_seed(size, 3);
    std::vector<float> actual = gaussians(size, 1);
    std::vector<double> expected(actual.begin(), actual.end());
    rotation.apply(actual);
    for (std::size_t round = 0; round < 4; ++round) {
      const std::uint8_t* bits = &rotation.sign_bits()[round * ((size + 7) / 8)];
      for (std::size_t i = 0; i < size; ++i)
        expected[i] *= (bits[i / 8] >> i % 8 & 1) != 0 ? -1 : 1;
      const std::size_t first = round % 2 == 0 ? 0 : size - kSpan;
      std::vector<double> before = expected;
      for (std::size_t i = 0; i < kSpan; ++i) {
        expected[first + i] = 0;
        for (std::size_t j = 0; j < kSpan; ++j) {
          expected[first + i] +=
              (std::popcount(i & j) % 2 == 0 ? 1 : -1) * before[first + j] / std::sqrt(kSpan);
        }
      }
      if (size == kSpan) continue;
      before = expected;
      for (std::size_t i = 0, other = (size + 1) / 2; other < size; ++i, ++other) {
        expected[i] = before[i] + before[other];
        expected[other] = before[i] - before[other];
      }
      if (size % 2 == 1) expected[size / 2] *= std::numbers::sqrt2;
    }
    for (std::size_t i = 0; i < size; ++i) {
      EXPECT_NEAR(actual[i], expected[i] / (size == kSpan ? 1 : 4), 1e-5);
    }
  }
}

TEST(LinearMap, IsRightToFourDigitsEvenForParallelVectors) {
  constexpr std::size_t kDimension = 301;
  const auto values = gaussians(21 * kDimension, 1);
  const Rows rows{values, kDimension};
  std::vector<float> products(21 * 21);
  LinearMap(rows).apply(rows, products.data());
  for (std::size_t i = 0; i < products.size(); ++i) {
    ASSERT_NEAR(products[i], dot(rows.slice(i / 21, 1).values, rows.slice(i % 21, 1).values),
                1e-4 * kDimension);
  }
}

}  // namespace
}  // namespace nearmost::test
