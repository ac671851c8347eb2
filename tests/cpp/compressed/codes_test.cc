#include <algorithm>
#include <cmath>

#include "base/memory.h"
#include "codec/product_code.h"
#include "codec/rabitq.h"
#include "paimon/rq_rotation.h"
#include "simd/sign_codes.h"
#include "support.h"
#include "train/codebook.h"

namespace nearmost::test {
namespace {

TEST(RqRotation, MatchesPaimonsValuesAndIsUndone) {
  const paimon::RqRotation rotation(8, 0x9E3779B97F4A7C15);
  std::vector<float> unit(rotation.padded());
  unit[0] = 1;
  std::vector<float> vector = unit;
  rotation.apply<1>(vector.data());
  EXPECT_THAT(std::vector(vector.begin(), vector.begin() + 4),
              testing::ElementsAre(7 / 512.0, 45 / 512.0, 59 / 512.0, -7 / 512.0));
  rotation.undo(vector.data());
  EXPECT_EQ(vector, unit);
}

TEST(ProductCode, EarlierChunksTakeTheRemainderAndTablesSumToTheDotProduct) {
  const ProductShape shape{10, 3, 256};
  EXPECT_THAT((std::vector{shape.size_of(0), shape.size_of(1), shape.size_of(2)}),
              testing::ElementsAre(4, 3, 3));
  // With fewer rows than codewords, each row decodes exactly.
  const std::vector<float> values = gaussians(50 * shape.dimension, 1);
  const Rows rows{values, shape.dimension};
  const Context context;
  Job job(context);
  const ProductCode code(shape, train_codebook(rows, shape, job));
  std::vector<std::byte> codes(rows.count() * shape.code_bytes());
  code.encode(rows, codes.data(), rows.count());
  const std::vector<float> query = gaussians(shape.dimension, 2);
  std::vector<float> tables(shape.chunks * shape.codewords);
  code.dot_tables(query.data(), tables.data());
  for (std::size_t i = 0; i < rows.count(); ++i) {
    std::vector<float> decoded(shape.dimension);
    code.decode(&codes[i], rows.count(), decoded.data());
    EXPECT_TRUE(std::ranges::equal(decoded, rows.slice(i, 1).values));
    float gap = 0;
    for (std::size_t j = 0; j < shape.dimension; ++j) gap += query[j] * decoded[j];
    for (std::size_t chunk = 0; chunk < shape.chunks; ++chunk) {
      gap -= tables[256 * chunk + std::to_integer<int>(codes[chunk * rows.count() + i])];
    }
    EXPECT_NEAR(gap, 0, 1e-5);
  }
}

TEST(Rabitq, MostEstimatesLieWithinTheSignBitsBound) {
  constexpr std::size_t kSize = 128;
  constexpr int kTrials = 500;
  const SignFormat format = Rabitq::format_for(kSize, Metric::l2, 1);
  const Rabitq rabitq(Metric::l2, format, Rotation::from_seed(kSize, 1), 1);
  const std::vector<float> origin(kSize);
  int within = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<float> vector = gaussians(kSize, 2 * trial);
    const std::vector<float> query = gaussians(kSize, 2 * trial + 1);
    float exact = 0;
    float query_norm = 0;
    for (std::size_t i = 0; i < kSize; ++i) {
      exact += (query[i] - vector[i]) * (query[i] - vector[i]);
      query_norm += query[i] * query[i];
    }
    std::vector<std::byte> row(format.row_bytes());
    rabitq.encode(vector.data(), origin.data(), row.data());
    const auto factors = load<SignFactors>(row.data());
    const std::byte* code = row.data() + sizeof factors;
    float dot = 0;
    simd::signed_dots(query, {&code, 1}, 0, &dot);
    const float estimate = query_norm + factors.add + factors.sign_scale * dot;
    within += std::abs(estimate - exact) <= factors.sign_error * std::sqrt(query_norm) ? 1 : 0;
  }
  // 1.9 standard deviations hold 94%.
  EXPECT_NEAR(within, 0.94 * kTrials, 0.03 * kTrials);
}

TEST(CompressedIndexes, TypedOptionsBuildFilesThatEveryTargetReadsAlike) {
  const std::vector<float> values = gaussians(500 * 64, 1);
  const Rows rows{values, 64};
  const std::vector<std::pair<std::string, BuildOptions>> types = {
      {"ivf", Ivf{.metric = Metric::l2, .nlist = 3, .storage = {.quantize = Encoding::int8}}},
      {"ivf_rabitq", IvfRabitq{.metric = Metric::l2, .nlist = 3, .total_bits = 9}},
      {"ivf_sq", IvfSq{.metric = Metric::l2, .nlist = 3}},
      {"ivf_pq", IvfPq{.metric = Metric::l2, .nlist = 3, .m = 32, .bits = 4}},
      {"ivf_pq", IvfPq{.metric = Metric::l2, .nlist = 3, .use_opq = true}},
      {"ivf_rq", IvfRq{.metric = Metric::l2, .nlist = 3, .bits = 3}}};
  for (const auto& [type, options] : types) {
    const Index built = build(rows, {}, options);
    EXPECT_EQ(built.info().type, type);
    const std::vector<std::byte> file = bytes_of(built);
    const Results expected = built.search(rows.slice(7, 1).values);
    EXPECT_EQ(expected.ids.front(), 7);
    on_each_target([&] {
      const Results found = open(memory_reader(file, nullptr)).search(rows.slice(7, 1).values);
      EXPECT_EQ(found.ids, expected.ids);
      EXPECT_THAT(found.distances,
                  testing::Pointwise(testing::FloatNear(1e-3), expected.distances));
    });
  }
}

}  // namespace
}  // namespace nearmost::test
