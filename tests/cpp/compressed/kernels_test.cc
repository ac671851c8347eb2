#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "simd/codewords.h"
#include "simd/sign_codes.h"
#include "simd/table_blocks.h"
#include "support.h"

namespace nearmost::test {
namespace {

using simd::kTableRows;
using simd::Lookup;

constexpr std::size_t kRows = 3 * kTableRows;

// Random code bytes and factors. Row 0 has every bit set, and so the greatest sums.
struct RandomBlocks {
  simd::TableBlocks blocks;
  Buffer memory;

  RandomBlocks(std::size_t columns, Lookup lookup)
      : blocks{nullptr, kRows / kTableRows, columns, lookup},
        memory(blocks.count * blocks.stride()) {
    blocks.data = memory.data();
    Random random(columns);
    for (std::size_t row = 0; row < kRows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        memory.data()[blocks.code_offset(row) + column * kTableRows] =
            static_cast<std::byte>(row == 0 ? 255 : random.next());
      }
      for (std::size_t i = 0; i < (lookup == Lookup::signs ? 3 : 1); ++i) {
        store(gaussian(random), memory.data() + blocks.factor_offset(row, i));
      }
    }
  }

  std::size_t code(std::size_t row, std::size_t column) const {
    return std::to_integer<std::size_t>(blocks.data[blocks.code_offset(row) + column * kTableRows]);
  }
  double factor(std::size_t row, std::size_t i) const {
    return load<float>(blocks.data + blocks.factor_offset(row, i));
  }
  std::vector<float> floors(const simd::TableQuery& query) const {
    std::vector<float> out(kRows);
    simd::floors_of(blocks, query, out.data());
    return out;
  }
};

TEST(TableBlocks, SignTablesGiveTheDotProductWithTheSigns) {
  on_each_target([] {
    for (const std::size_t dimension : {64, 192, 4096}) {
      Random random(dimension);
      std::vector<std::int8_t> weights(dimension, simd::kGreatestSignWeight);
      for (std::size_t i = 0; i < 64; ++i) weights[i] = static_cast<int>(random.below(63)) - 31;
      std::vector<std::uint8_t> tables(4 * dimension);
      const float total = simd::make_sign_tables(weights, tables.data());
      const RandomBlocks rows(dimension / 8, Lookup::signs);
      const std::vector<float> floors = rows.floors({tables.data(), {2, -total}, 5, 3});
      for (std::size_t row = 0; row < kRows; ++row) {
        double dot = 0;
        for (std::size_t i = 0; i < dimension; ++i) {
          dot += weights[i] * (((rows.code(row, i / 8) >> (i % 8)) & 1) != 0 ? 1 : -1);
        }
        const double expected =
            5 + rows.factor(row, 0) + rows.factor(row, 1) * dot - 3 * rows.factor(row, 2);
        EXPECT_NEAR(floors[row], expected, 1e-4 + 1e-6 * std::abs(expected));
      }
    }
  });
}

TEST(TableBlocks, CodeTablesRoundEachEntryDownByLessThanAStep) {
  on_each_target([] {
    for (const std::size_t width : {16, 256}) {
      for (const std::size_t columns : {1, 3, 600}) {
        const std::size_t count = width == 16 ? 2 * columns : columns;
        std::vector<float> entries = gaussians(count * width, columns);
        for (std::size_t i = 1; i <= count; ++i) entries[i * width - 1] = 50;
        std::vector<std::uint8_t> tables(entries.size());
        const simd::TableScale scale = simd::make_code_tables(entries, width, tables.data());
        const RandomBlocks rows(columns, width == 16 ? Lookup::nibbles : Lookup::bytes);
        const std::vector<float> floors = rows.floors({tables.data(), scale, 5});
        for (std::size_t row = 0; row < kRows; ++row) {
          double sum = 5 + rows.factor(row, 0);
          for (std::size_t i = 0; i < count; ++i) {
            const std::size_t code =
                width == 16 ? (rows.code(row, i / 2) >> (i % 2 * 4)) & 15 : rows.code(row, i);
            sum += entries[i * width + code];
          }
          EXPECT_LE(floors[row], sum + 1e-4 * count);
          EXPECT_GE(floors[row], sum - (scale.step + 1e-4) * count);
        }
      }
    }
  });
}

TEST(TableBlocks, AFloorThatOverflowsRulesNothingOut) {
  on_each_target([] {
    const std::vector<std::uint8_t> tables(32);
    for (const float base : {kInfinity, NAN}) {
      EXPECT_THAT(RandomBlocks(1, Lookup::nibbles).floors({tables.data(), {}, base}),
                  testing::Each(-FLT_MAX));
    }
  });
}

TEST(TableBlocks, SelectsAboveOneLimitAndUpToAnother) {
  on_each_target([] {
    const std::vector<float> values = gaussians(96, 1);
    const auto [above, at_most] = std::minmax(values[3], values[70]);
    std::vector<std::uint32_t> expected;
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      if (values[i] > above && values[i] <= at_most) expected.push_back(i);
    }
    std::vector<std::uint32_t> selected(values.size());
    selected.resize(simd::select_between(values, above, at_most, selected.data()));
    EXPECT_EQ(selected, expected);
  });
}

TEST(SignCodes, SplitPackAndMultiplyAtEveryWidth) {
  on_each_target([] {
    constexpr std::size_t kSize = 192;
    const std::vector<float> values = gaussians(kSize, 1);
    const std::vector<float> other = gaussians(kSize, 2);
    for (std::size_t bits = 0; bits <= simd::kMostMagnitudeBits; ++bits) {
      const auto greatest = static_cast<float>((1 << bits) - 1);
      const float scale = (greatest + 1) / 2;
      std::vector<std::byte> code(kSize / 8 * (1 + bits));
      std::vector<std::uint8_t> magnitudes(kSize);
      const simd::Alignment alignment =
          simd::split_signs(values, scale, greatest, code.data(), magnitudes.data());
      simd::pack_magnitudes(magnitudes, bits, code.data() + kSize / 8);
      std::vector<std::uint8_t> unpacked(kSize);
      simd::unpack_magnitudes(code.data() + kSize / 8, bits, unpacked);
      EXPECT_EQ(unpacked, magnitudes);

      double of_signs = 0;
      double of_code = 0;
      double dot = 0;
      for (std::size_t i = 0; i < kSize; ++i) {
        EXPECT_EQ(magnitudes[i], std::min(std::floor(scale * std::abs(values[i])), greatest));
        const double y = std::copysign(magnitudes[i] + 0.5, values[i]);
        of_signs += std::abs(values[i]) / 2;
        of_code += values[i] * y;
        dot += other[i] * y;
      }
      EXPECT_NEAR(alignment.of_signs, of_signs, 1e-5 * of_signs);
      EXPECT_NEAR(alignment.of_code, of_code, 1e-5 * of_code);
      const std::vector<const std::byte*> codes(3, code.data());
      std::vector<float> dots(codes.size());
      simd::signed_dots(other, codes, bits, dots.data());
      EXPECT_THAT(dots, testing::Each(testing::FloatNear(dot, 1e-4 * scale)));
    }
  });
}

TEST(Codewords, TheNearestIsFoundAndTheLowestWinsATie) {
  on_each_target([] {
    for (const std::size_t size : {1, 2, 4, 7}) {
      const std::vector<float> block = gaussians(size * simd::kPointsPerBlock, 1);
      std::vector<float> codewords = gaussians(256 * size, 2);
      std::copy_n(codewords.begin(), 56 * size, &codewords[200 * size]);
      std::array<std::uint8_t, simd::kPointsPerBlock> codes{};
      std::array<float, simd::kPointsPerBlock> distances{};
      simd::nearest_codewords(block.data(), size, codewords, codes.data(), distances.data());
      for (std::size_t point = 0; point < codes.size(); ++point) {
        std::vector<double> exact(256);
        for (std::size_t i = 0; i < codewords.size(); ++i) {
          exact[i / size] += std::pow(codewords[i] - block[i % size * codes.size() + point], 2);
        }
        EXPECT_EQ(codes[point], std::ranges::min_element(exact) - exact.begin());
        EXPECT_NEAR(distances[point], std::ranges::min(exact), 1e-5);
      }
    }
  });
}

TEST(Codewords, BytesDecodeWithAStepForEachDimension) {
  on_each_target([] {
    for (const std::size_t size : {1, 16, 37}) {
      const std::vector<float> offsets = gaussians(size, 1);
      const std::vector<float> steps = gaussians(size, 2);
      std::vector<std::uint8_t> codes(size);
      std::iota(codes.begin(), codes.end(), 240);
      std::vector<float> out(size);
      simd::decode_with_steps(std::as_bytes(std::span(codes)).data(), offsets.data(), steps.data(),
                              out);
      for (std::size_t i = 0; i < size; ++i) {
        EXPECT_NEAR(out[i], offsets[i] + codes[i] * steps[i], 1e-4);
      }
    }
  });
}

}  // namespace
}  // namespace nearmost::test
