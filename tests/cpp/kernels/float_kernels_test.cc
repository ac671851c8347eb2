#include <algorithm>
#include <bit>
#include <cmath>

#include "base/memory.h"
#include "codec/half.h"
#include "simd/distances.h"
#include "simd/elementwise.h"
#include "simd/quantize.h"
#include "support.h"

namespace nearmost::test {
namespace {

void on_each_target_and_size(const std::function<void(std::size_t)>& body) {
  on_each_target([&] {
    for (const std::size_t size : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 100, 784}) {
      SCOPED_TRACE(size);
      body(size);
    }
  });
}

TEST(SimdLevel, NamesEachTargetOnceAndEndsWithTheBaseline) {
  std::vector<std::string_view> levels;
  on_each_target([&] { levels.push_back(simd_level()); });
  EXPECT_EQ(levels.front(), simd_level());
#ifdef __aarch64__
  EXPECT_EQ(levels.back(), "neon");
#else
  EXPECT_EQ(levels.back(), "portable");
#endif
  EXPECT_EQ(std::ranges::adjacent_find(levels), levels.end());
}

TEST(Distances, MatchDoubleSumsAndDoNotDependOnGroupingOrAlignment) {
  on_each_target_and_size([](std::size_t size) {
    constexpr std::size_t kRows = 11;
    const auto query = gaussians(size, 1);
    const auto rows = gaussians(kRows * size, 2);
    std::vector<std::byte> misaligned(1 + 4 * rows.size());
    std::memcpy(&misaligned[1], rows.data(), 4 * rows.size());
    std::vector<const std::byte*> pointers(kRows);
    for (std::size_t r = 0; r < kRows; ++r) pointers[r] = &misaligned[1 + 4 * r * size];
    std::array<std::array<float, kRows>, 4> got{};
    simd::squared_distances(query, pointers, got[0].data());
    simd::dot_products(query, pointers, got[1].data());
    simd::dots_and_squared_norms(query, pointers, got[2].data(), got[3].data());
    for (std::size_t r = 0; r < kRows; ++r) {
      double l2 = 0;
      double dot = 0;
      for (std::size_t i = 0; i < size; ++i) {
        l2 += std::pow(double{query[i]} - rows[r * size + i], 2);
        dot += double{query[i]} * rows[r * size + i];
      }
      EXPECT_NEAR(got[0][r], l2, 1e-5 * l2);
      EXPECT_NEAR(got[1][r], dot, 1e-4);
      EXPECT_EQ(got[2][r], got[1][r]);
      EXPECT_EQ(got[3][r], simd::squared_norm({&rows[r * size], size}));
      float alone = 0;
      simd::squared_distances(query, {&pointers[r], 1}, &alone);
      EXPECT_EQ(alone, got[0][r]);
    }
  });
}

TEST(Distances, ToHalvesEqualThoseToTheirFloats) {
  on_each_target_and_size([](std::size_t size) {
    constexpr std::size_t kRows = 11;
    const auto query = gaussians(size, 1);
    auto floats = gaussians(kRows * size, 2);
    std::vector<std::uint16_t> halves(floats.size());
    std::ranges::transform(floats, halves.begin(), to_half);
    std::ranges::transform(halves, floats.begin(), from_half);
    const auto sums_of = [&](const auto& values, simd::Element element) {
      std::array<const std::byte*, kRows> rows{};
      for (std::size_t r = 0; r < kRows; ++r)
        rows[r] = reinterpret_cast<const std::byte*>(&values[r * size]);
      std::array<std::array<float, kRows>, 4> sums{};
      simd::squared_distances(query, rows, sums[0].data(), element);
      simd::dot_products(query, rows, sums[1].data(), element);
      simd::dots_and_squared_norms(query, rows, sums[2].data(), sums[3].data(), element);
      return sums;
    };
    EXPECT_EQ(sums_of(halves, simd::Element::fp16), sums_of(floats, simd::Element::fp32));
  });
}

TEST(Distances, OfAGroupEqualThoseOfEachQueryAlone) {
  on_each_target_and_size([](std::size_t size) {
    constexpr std::size_t kRows = 11;
    constexpr std::size_t kQueries = simd::QueryGroup::kSize;
    const auto queries = gaussians(kQueries * size, 1);
    const auto rows = gaussians(kRows * size, 2);
    std::array<const std::byte*, kRows> pointers{};
    for (std::size_t r = 0; r < kRows; ++r)
      pointers[r] = reinterpret_cast<const std::byte*>(&rows[r * size]);
    simd::QueryGroup group{.dimension = size};
    std::array<std::array<float, kQueries * kRows>, 4> got{};
    for (std::size_t q = 0; q < kQueries; ++q) {
      group.values[q] = &queries[q * size];
      simd::squared_distances({group.values[q], size}, pointers, &got[0][q * kRows]);
      simd::dot_products({group.values[q], size}, pointers, &got[1][q * kRows]);
    }
    simd::squared_distances_of_group(group, pointers, got[2].data());
    simd::dot_products_of_group(group, pointers, got[3].data());
    EXPECT_EQ(got[2], got[0]);
    EXPECT_EQ(got[3], got[1]);
  });
}

TEST(AllBelow, SeesABadValueInEveryPlace) {
  on_each_target_and_size([](std::size_t size) {
    std::vector<float> values(size, -99);
    EXPECT_TRUE(simd::all_below(values, 100));
    for (float& value : values) {
      for (const float bad : {100.0F, -100.0F, kInfinity, -kInfinity, NAN, -NAN}) {
        value = bad;
        ASSERT_FALSE(simd::all_below(values, 100));
      }
      value = 0;
    }
  });
}

TEST(AddScaled, MatchesTheFormula) {
  on_each_target_and_size([](std::size_t size) {
    const auto values = gaussians(size, 1);
    std::vector<float> sums(size, 3);
    simd::add_scaled(values.data(), 0.5F, sums);
    for (std::size_t i = 0; i < size; ++i) EXPECT_FLOAT_EQ(sums[i], 3 + values[i] / 2);
  });
}

TEST(CutoffFor, KeepsTheCountAndFewMore) {
  on_each_target([] {
    for (const std::size_t finite : {20, 70, 1024}) {
      auto values = gaussians(finite, finite);
      values.resize(round_up(finite, 32), kInfinity);
      for (const std::size_t count : {1, 2, 10, 19, 33, 64, 500}) {
        if (count > finite) continue;
        const float cutoff = simd::cutoff_for(values, count);
        const auto kept =
            std::ranges::count_if(values, [&](float value) { return value <= cutoff; });
        EXPECT_THAT(kept, testing::AllOf(testing::Ge(count), testing::Le(count + count / 8 + 1)));
      }
    }
  });
}

TEST(Hadamard, MatchesItsMatrix) {
  on_each_target_and_size([](std::size_t any_size) {
    const std::size_t size = std::bit_floor(any_size);
    const auto input = gaussians(size, 1);
    auto output = input;
    simd::hadamard(output, 0.25F);
    for (std::size_t i = 0; i < size; ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < size; ++j)
        sum += std::popcount(i & j) % 2 == 0 ? input[j] : -input[j];
      ASSERT_NEAR(output[i], sum / 4, 1e-4);
    }
  });
}

TEST(Decode, BytesAndNibblesMatchTheFormula) {
  on_each_target_and_size([](std::size_t size) {
    const auto offsets = gaussians(2 * size, 1);
    std::vector<std::byte> codes(size);
    for (std::size_t i = 0; i < size; ++i) codes[i] = static_cast<std::byte>(37 * i + 200);
    std::vector<float> bytes(size);
    std::vector<float> nibbles(2 * size);
    simd::decode_bytes(codes.data(), -2, 0.5F, offsets.data(), bytes);
    simd::decode_nibbles(codes.data(), -2, 0.5F, offsets.data(), nibbles);
    const auto decoded = [&](std::size_t i, int code) {
      return offsets[i] + (0.5F * static_cast<float>(code) - 2);
    };
    for (std::size_t i = 0; i < size; ++i) {
      EXPECT_EQ(bytes[i], decoded(i, static_cast<std::int8_t>(codes[i])));
      EXPECT_EQ(nibbles[i], decoded(i, static_cast<int>(codes[i]) % 16));
      EXPECT_EQ(nibbles[size + i], decoded(size + i, static_cast<int>(codes[i]) / 16));
    }
  });
}

TEST(Quantize, ReportsTheSumsOfWhatItWrote) {
  on_each_target_and_size([](std::size_t size) {
    const auto vector = gaussians(size, 1);
    const auto centre = gaussians(size, 2);
    std::vector<float> residual(simd::padded_size(size), NAN);
    const simd::Spread spread = simd::subtract_centre(vector.data(), 2, centre, residual.data());
    std::vector<float> in_place = vector;
    in_place.resize(residual.size(), NAN);
    simd::subtract_centre(in_place.data(), 2, centre, in_place.data());
    EXPECT_EQ(in_place, residual);
    std::vector<std::int8_t> codes(residual.size(), 99);
    const simd::Rounding rounding =
        simd::round_to_levels(residual.data(), size, {-3, 0.5F, 0, 15}, codes.data());
    simd::Spread expected;
    simd::Rounding sums;
    for (std::size_t i = 0; i < size; ++i) {
      const float value = 2 * vector[i] - centre[i];
      const float code = std::clamp(std::nearbyint(2 * (value + 3)), 0.0F, 15.0F);
      const float decoded = code / 2 - 3;
      EXPECT_EQ(residual[i], value);
      EXPECT_EQ(codes[i], code);
      expected = {std::min(expected.least, value), std::max(expected.greatest, value),
                  expected.squared_norm + value * value};
      sums = {sums.squared_norm + decoded * decoded,
              sums.squared_error + (value - decoded) * (value - decoded), sums.code_sum + code};
    }
    EXPECT_THAT(std::vector(codes.data() + size, codes.data() + codes.size()), testing::Each(0));
    EXPECT_EQ(spread.least, expected.least);
    EXPECT_EQ(spread.greatest, expected.greatest);
    EXPECT_NEAR(spread.squared_norm, expected.squared_norm, 1e-5 * expected.squared_norm);
    EXPECT_EQ(rounding.squared_norm, sums.squared_norm);
    EXPECT_NEAR(rounding.squared_error, sums.squared_error, 1e-5 * sums.squared_error);
    EXPECT_EQ(rounding.code_sum, sums.code_sum);
  });
}

}  // namespace
}  // namespace nearmost::test
