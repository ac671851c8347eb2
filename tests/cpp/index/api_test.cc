#include <atomic>
#include <thread>

#include "allocations.h"
#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::size_t kDimension = 16;

class EachType : public testing::TestWithParam<const char*> {
 protected:
  BuildOptions options() const { return {{"type", GetParam()}, {"metric", "l2"}}; }
  Rows rows() const { return {values_, kDimension}; }

 private:
  std::vector<float> values_ = gaussians(4000 * kDimension, 1);
};

INSTANTIATE_TEST_SUITE_P(, EachType, testing::Values("flat", "ivf_flat", "hnsw", "vamana"),
                         [](const auto& test) { return test.param; });

TEST_P(EachType, AWarmSearchIntoTheCallersSpansAllocatesNothing) {
  const Index index = build(rows(), {}, options());
  std::array<std::int64_t, 10> ids{};
  std::array<float, 10> distances{};
  const auto search = [&] {
    index.search(rows().slice(7, 1).values, {}, {ids, distances}, {.threads = 1});
  };
  for (int i = 0; i < 3; ++i) search();
  const std::size_t before = allocations();
  search();
  EXPECT_EQ(allocations(), before);
  EXPECT_EQ(ids[0], 7);
}

TEST_P(EachType, APredicateFiltersAndMaySearchToo) {
  const Index index = build(rows(), {}, options());
  const auto query = rows().slice(0, 1).values;
  const Filter filter = Filter::of_predicate(
      [&](std::int64_t id) { return id % 400 == 1 && index.search(query, {.k = 1}).ids[0] == 0; });
  EXPECT_THAT(index.search(query, {.filter = filter}).ids,
              testing::UnorderedElementsAre(1, 401, 801, 1201, 1601, 2001, 2401, 2801, 3201, 3601));
}

TEST_P(EachType, ThreadsSearchAColdIndexTogether) {
  const auto file = bytes_of(build(rows(), {}, options()));
  const auto queries = rows().slice(0, 50);
  const Results expected = open(memory_reader(file)).search(queries.values);
  for (const std::uint64_t budget : {std::uint64_t{20000}, kDefaultMemoryBudget}) {
    const Index index = open(memory_reader(file), {.memory_budget = budget});
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (std::size_t i = 0; i < queries.count(); ++i) {
          EXPECT_TRUE(std::ranges::equal(index.search(queries.slice(i, 1).values).ids,
                                         std::span(expected.ids).subspan(10 * i, 10)));
        }
      });
    }
  }
}

TEST_P(EachType, AStopRequestCancelsABuildAndASaveLeavesNoFile) {
  std::stop_source source;
  source.request_stop();
  const Context stopped{.stop = source.get_token()};
  EXPECT_TRUE(
      fails_with(ErrorCode::cancelled, "build", [&] { build(rows(), {}, options(), stopped); }));
  const TemporaryFolder folder;
  const Index index = build(rows(), {}, options());
  EXPECT_TRUE(
      fails_with(ErrorCode::cancelled, "save", [&] { index.save(folder.path() / "a", stopped); }));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_P(EachType, WrongSizesAndMovedHandlesAreErrors) {
  Index index = build(rows(), {}, options());
  std::array<std::int64_t, 9> ids{};
  std::array<float, 10> distances{};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "dimension 16",
                         [&] { index.search(rows().values.first(17)); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "need 10 ids",
                         [&] { index.search(rows().values.first(16), {}, {ids, distances}); }));
  const Index taken = std::move(index);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(fails_with(ErrorCode::failed_precondition, "moved", [&] { index.count(); }));
}

TEST(Add, SearchesRunMeanwhileAndSeeEveryRowAlreadyAdded) {
  const auto values = gaussians(3000 * kDimension, 1);
  const Rows rows{values, kDimension};
  for (const BuildOptions& options :
       std::vector<BuildOptions>{Flat{Metric::l2}, Hnsw{Metric::l2}}) {
    Index index = build(rows.slice(0, 900), {}, options);
    const std::jthread searcher([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const std::uint64_t last = index.count() - 1;
        EXPECT_EQ(index.search(rows.slice(last, 1).values, {.k = 50}).ids[0], last);
      }
    });
    for (std::size_t first = 900; first < rows.count(); first += 30)
      index.add(rows.slice(first, 30));
  }
}

}  // namespace
}  // namespace nearmost::test
