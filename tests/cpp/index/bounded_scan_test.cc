#include <cmath>
#include <cstdlib>

#include "scan/bounded_part.h"
#include "support.h"

namespace nearmost::test {
namespace {

// Data that strains the bound, through rounding, range or ties.
std::vector<float> hostile(std::size_t rows, std::size_t dimension, Random& random) {
  std::vector<float> values = gaussians(rows * dimension, random.next());
  const auto power = [&](int least, int most) {
    return std::pow(10.0F,
                    static_cast<float>(least + static_cast<int>(random.below(most - least + 1))));
  };
  const auto sometimes = [&] { return random.below(3) == 0; };
  const bool is_integral = sometimes();
  const bool has_outliers = sometimes();
  const bool has_copies = sometimes();
  const bool has_mixed_lengths = sometimes();
  const float offset = sometimes() ? power(1, 7) : 0;
  const float scale = sometimes() ? power(-42, 3) : 1;
  for (std::size_t row = 0; row < rows; ++row) {
    float length = has_mixed_lengths ? power(-6, 2) : 1;
    if (has_outliers && random.below(40) == 0) length = random.below(2) == 0 ? 0 : power(3, 12);
    const std::size_t original = has_copies && row > 0 && sometimes() ? random.below(row) : row;
    for (std::size_t j = 0; j < dimension; ++j) {
      float& value = values[row * dimension + j];
      value = original != row
                  ? values[original * dimension + j]
                  : scale * (offset + length * (is_integral ? std::round(value) : value));
    }
  }
  return values;
}

void check_case(std::uint64_t seed) {
  SCOPED_TRACE(seed);
  Random random(seed);
  const std::size_t dimension = 1 + random.below(seed % 8 == 0 ? 700 : 40);
  const std::size_t count = 16 + random.below(seed % 8 == 1 ? 2500 : 400);
  constexpr std::size_t kQueries = 7;
  const auto values = hostile(count + kQueries, dimension, random);
  const Rows all{values, dimension};
  const auto metric = static_cast<Metric>(random.below(4));
  const bool has_lists = metric != Metric::mips_l2 && random.below(2) == 0;
  const BuildOptions type =
      has_lists ? BuildOptions(IvfFlat{metric, 4}) : BuildOptions(Flat{metric});
  const auto file = bytes_of(build(all.slice(0, count), {}, type));
  const Index plain = open(memory_reader(file), {.memory_budget = 0});
  const Index bounded = open(memory_reader(file));
  bounded.optimize_for_search();

  // Two of the queries are rows of the index.
  const Rows queries = all.slice(count - 2, kQueries + 2);
  SearchOptions options{.k = std::array{1, 3, 10, 100}[random.below(4)]};
  if (has_lists) options.width = Nprobe{3};
  if (random.below(4) == 0)
    options.filter = Filter::of_predicate([](std::int64_t id) { return id % 3 == 0; });
  if (random.below(4) == 0)
    options.radius = plain.search(queries.slice(2, 1).values, {.k = 5}).distances.back();
  const Results expected = plain.search(queries.values, options);
  const Results batch = bounded.search(queries.values, options);
  ASSERT_EQ(batch.ids, expected.ids);
  ASSERT_EQ(batch.distances, expected.distances);
  const Results single = bounded.search(queries.slice(0, 1).values, options);
  ASSERT_TRUE(std::ranges::equal(single.ids, std::span(expected.ids).first(single.k)));
}

void check_cases(std::uint64_t count) {
  on_each_target([&] {
    for (std::uint64_t seed = 0; seed < count && !testing::Test::HasFailure(); ++seed)
      check_case(seed);
  });
}

TEST(BoundedScan, EqualsThePlainScanOnHostileData) { check_cases(1000); }
TEST(BoundedScan, DISABLED_LongEqualsThePlainScanOnHostileData) { check_cases(20000); }

TEST(BoundedScan, ScoresFewRowsFromAPartsSecondUseOn) {
  const auto values = gaussians(5000 * 32, 1);
  const Index index = build({values, 32}, {}, Flat{Metric::l2});
  const auto query = gaussians(32, 2);
  EXPECT_EQ(index.search(query).stats[0].rows_scored, 5000);
  EXPECT_LT(index.search(query).stats[0].rows_scored, 250);
}

TEST(BoundedScan, FineCodesEqualThePlainScanOnHostileData) {
  on_each_target([] {
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      const std::size_t dimension = 1 + random.below(seed % 8 == 0 ? 700 : 40);
      const std::size_t count = 16 + random.below(400);
      const auto values = hostile(count + 1, dimension, random);
      const Rows all{values, dimension};
      const RowRun run{.scorer = {static_cast<Metric>(random.below(4)),
                                  element_codec(Encoding::fp32, dimension)},
                       .rows = {std::as_bytes(all.slice(0, count).values), nullptr}};
      const auto hits_of = [&](const Part& part) {
        QueryBatch batch;
        const QueryStates states = batch.resize(1);
        states[0]->start(Query(all.slice(count, 1).values), 5);
        part.scan(states, {});
        states[0]->settle_postponed({});
        std::vector<std::pair<std::int64_t, float>> hits;
        for (const Hit& hit : states[0]->best.sort()) hits.emplace_back(hit.id, hit.distance);
        return hits;
      };
      ASSERT_EQ(hits_of(BoundedPart(run, true)), hits_of(RowPart(run)));
    }
  });
}

TEST(BoundedScan, TakesFineCodesWhereRoughOnesRuleOutLittle) {
  const auto values = gaussians(1000 * 512, 1);
  const Index index = build({values, 512}, {}, Flat{Metric::l2});
  index.optimize_for_search();
  const auto query = gaussians(512, 2);
  const Results rough = index.search(query);
  for (int use = 0; use < 50; ++use) index.search(query);
  const Results fine = index.search(query);
  EXPECT_LT(3 * fine.stats[0].rows_scored, rough.stats[0].rows_scored);
  EXPECT_EQ(fine.ids, rough.ids);
  EXPECT_EQ(fine.distances, rough.distances);
}

TEST(BoundedScan, AnOverflowFailsAQueryOnBothPaths) {
  auto values = gaussians(100 * 4, 1);
  values[200] = 3e19F;
  const Index index = build({values, 4}, {}, Flat{Metric::l2});
  for (int use = 0; use < 3; ++use) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "overflows",
                           [&] { index.search(std::span(values).first(4)); }));
  }
}

}  // namespace
}  // namespace nearmost::test
