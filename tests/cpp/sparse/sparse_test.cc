#include <algorithm>
#include <array>
#include <map>

#include "io/atomic_file.h"
#include "io/container.h"
#include "simd/bound_sums.h"
#include "sparse/product.h"
#include "support.h"

namespace nearmost::test {
namespace {

using testing::ElementsAre;

// Sorted rows whose coordinates are multiples of `stride`.
SparseBuffer random_rows(std::size_t count, std::size_t length, std::uint32_t stride,
                         std::uint64_t seed) {
  Random random(seed);
  SparseBuffer rows{{0}, {}, {}};
  while (rows.offsets.size() <= count) {
    std::map<std::uint32_t, float> entries;
    for (std::size_t i = random.below(length + 1); i > 0; --i) {
      entries[random.below(1 + random.below(20 * length)) * stride] = gaussian(random);
    }
    for (const auto& [coordinate, value] : entries) {
      rows.coordinates.push_back(coordinate);
      rows.values.push_back(value);
    }
    rows.offsets.push_back(rows.values.size());
  }
  return rows;
}

TEST(BoundSums, MatchPlainSumsOnEveryTarget) {
  constexpr std::size_t kFirst = simd::kBoundBlock;
  constexpr std::size_t kRows = 4 * simd::kBoundBlock;
  Random random(1);
  std::vector<std::uint8_t> codes(kFirst + kRows + 1, 255);
  std::vector<std::uint16_t> given(kRows);
  for (std::size_t i = 0; i < kRows; ++i) {
    if (i % 5 != 0) codes[kFirst + i] = random.below(256);
    given[i] = i % 3 == 0 ? 0 : random.below(65000);
  }
  const std::array<simd::CodeColumn, 2> columns = {{{codes.data(), 255}, {codes.data() + 1, 7}}};
  on_each_target([&] {
    for (const std::uint16_t bar : {1, 200, 40000, 64900, 65535}) {
      std::vector<std::pair<std::size_t, std::uint32_t>> expected;
      for (std::size_t row = kFirst; row < kFirst + kRows; ++row) {
        const std::uint32_t sum = given[row - kFirst] + simd::bound_part(codes[row], 255) +
                                  simd::bound_part(codes[row + 1], 7);
        if (sum >= bar) expected.emplace_back(row, sum);
      }
      std::vector<std::uint16_t> sums = given;
      std::vector<simd::RowBound> found(kRows);
      found.resize(simd::take_sums_reaching(sums, kFirst, columns, bar, found.data()));
      EXPECT_TRUE(std::ranges::equal(found, expected, [](const auto& a, const auto& b) {
        return a.row == b.first && a.sum == b.second;
      })) << bar;
      EXPECT_EQ(sums, std::vector<std::uint16_t>(kRows));
    }
  });
}

TEST(SparseProducts, HashingAgreesWithMergingToTheLastBit) {
  HashedVector hashed;
  // scatter() undoes the last stride, so that all coordinates want the same slot.
  for (const std::uint32_t stride : {1U, 1U << 16, 0x0E8B2F51U}) {
    const SparseBuffer buffer = random_rows(20, 300, stride, stride);
    for (std::size_t i = 0; i < 20; ++i) {
      const SparseVector query = row_of(buffer.rows(), i);
      hashed.assign(query);
      for (std::size_t j = 0; j < 20; ++j) {
        const SparseVector row = row_of(buffer.rows(), j);
        const StoredVector stored{std::as_bytes(row.coordinates).data(),
                                  std::as_bytes(row.values).data(), row.size()};
        EXPECT_EQ(hashed.product(stored), merged_product(query, stored));
      }
    }
  }
}

TEST(SparseValues, EveryFiniteHalfWidensAndRoundsBack) {
  std::size_t wrong = 0;
  for (std::uint32_t half = 0; half <= UINT16_MAX; ++half) {
    if ((half & 0x7C00) != 0x7C00 && to_half(from_half(half)) != half) ++wrong;
  }
  EXPECT_EQ(wrong, 0);
}

TEST(SparseRows, AreSortedIntoACopyOnlyIfTheyMustBe) {
  const SparseBuffer given{{0, 2, 5}, {1, 2, 9, 3, 4}, {1, 2, 3, 4, 5}};
  const Context context;
  Job job(context);
  SparseBuffer storage;
  EXPECT_EQ(check_and_sort(given.rows().slice(0, 1), "row", storage, job).values.data(),
            given.values.data());
  const SparseVector row = row_of(check_and_sort(given.rows().slice(1, 1), "row", storage, job), 0);
  EXPECT_THAT(storage.coordinates, ElementsAre(3, 4, 9));
  EXPECT_TRUE(std::ranges::equal(row.values, std::array{4.F, 5.F, 3.F}));
}

TEST(SparseRows, ABadLayoutIsRejected) {
  const auto rejects = [](const SparseBuffer& rows, const std::string& text) {
    return fails_with(ErrorCode::invalid_argument, text, [&] { build(rows.rows(), {}, Flat{}); });
  };
  EXPECT_TRUE(rejects({{0, 1}, {1, 2}, {1}}, "2 coordinates for 1 values"));
  EXPECT_TRUE(rejects({{0, 2, 1}, {1, 2}, {1, 1}}, "row 1 has the offsets 2 to 1"));
  EXPECT_TRUE(rejects({{0, 3}, {1, 2}, {1, 1}}, "row 0 has the offsets 0 to 3"));
  EXPECT_TRUE(rejects({{}, {1}, {1}}, "no offsets"));
}

TEST(SparseIndex, FlatMatchesTheMergeOnEveryTarget) {
  const SparseBuffer rows = random_rows(10'000, 10, 1001, 1);
  const SparseBuffer queries = random_rows(20, 10, 1001, 2);
  Index index = build(rows.rows().slice(0, 9000), {}, Flat{});
  index.add(rows.rows().slice(9000, 1000));
  const Results expected = index.search(queries.rows(), {.linear = true});
  on_each_target([&] {
    const Results found = index.search(queries.rows());
    EXPECT_EQ(found.ids, expected.ids);
    EXPECT_EQ(found.distances, expected.distances);
  });
}

TEST(SparseIndex, AFilterThatThrowsLeavesLaterSearchesRight) {
  const SparseBuffer rows = random_rows(2000, 10, 1, 1);
  const Index index = build(rows.rows(), {}, Flat{});
  const SparseRows queries = rows.rows().slice(0, 10);
  const Filter failing = Filter::of_predicate([](std::int64_t) -> bool { reject("no answer"); });
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "no answer",
                         [&] { index.search(queries, {.filter = failing}, {.threads = 1}); }));
  EXPECT_EQ(index.search(queries, {}, {.threads = 1}).ids,
            index.search(queries, {.linear = true}).ids);
}

TEST(SparseIndex, DoesNotMixWithDenseVectors) {
  const SparseBuffer rows{{0, 1}, {1}, {1}};
  const std::vector<float> vector{1, 2};
  Index sparse = build(rows.rows(), {}, Hnsw{});
  Index dense = build(Rows{vector, 2}, {}, Flat{.metric = Metric::l2});
  const auto rejected = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails_with(rejected, "holds sparse", [&] { sparse.search(vector); }));
  EXPECT_TRUE(fails_with(rejected, "holds sparse", [&] { sparse.add(Rows{vector, 2}); }));
  EXPECT_TRUE(fails_with(rejected, "holds dense", [&] { dense.search(rows.rows()); }));
  EXPECT_TRUE(fails_with(rejected, "holds dense", [&] { dense.add(rows.rows()); }));
}

TEST(SparseFile, BadOffsetsUnderGoodChecksumsAreDataLoss) {
  ContainerContents contents{
      {{"type", "flat"}, {"sparse", "true"}, {"count", "2"}, {"sparse.entries", "2"}}, {}};
  contents.add("sparse.offsets", Column::of(std::vector<std::uint64_t>{0, 1, 3}));
  contents.add("sparse.coordinates", Column::of(std::vector<std::uint32_t>{1, 2}));
  contents.add("sparse.values", Column::of(std::vector<float>{1, 2}));
  const TemporaryFolder folder;
  const Context context;
  Job job(context);
  write_atomically(folder.path() / "index",
                   [&](Sink& sink) { write_container(contents, sink, job); });
  const SparseBuffer query{{0, 1}, {1}, {1}};
  EXPECT_TRUE(fails_with(ErrorCode::data_loss, "offsets of row 1",
                         [&] { open(folder.path() / "index").search(query.rows()); }));
}

}  // namespace
}  // namespace nearmost::test
