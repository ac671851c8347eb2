#include <numeric>
#include <thread>

#include "disk/row_order.h"
#include "disk/shards.h"
#include "io/ring.h"
#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::size_t kDimension = 8;
const SearchOptions kWide{.k = 20, .width = ListSize{200}, .refine = true};

Index index_of(std::size_t rows, const Diskann& options, std::uint64_t seed = 1) {
  return build({gaussians(rows * kDimension, seed), kDimension}, {}, options);
}

Results search(const Index& index) {
  return index.search(gaussians(12 * kDimension, 2), kWide, {.threads = 1});
}

TEST(Ring, FillsMoreRangesThanItsDepthAndNamesAFileThatEndsFirst) {
  std::vector<std::uint32_t> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const File file = File::temporary();
  file.write_at(0, std::as_bytes(std::span(numbers)));
  std::vector<std::uint32_t> reversed(numbers.size());
  std::vector<ReadRange> ranges;
  ranges.reserve(numbers.size());
  for (const std::uint32_t i : numbers) {
    ranges.push_back({4UL * (999 - i), std::as_writable_bytes(std::span(&reversed[i], 1))});
  }
  Ring ring;
  ranges[300].offset = 3998;
  ring.start(file, ranges);
  EXPECT_TRUE(fails_with(ErrorCode::data_loss, "cut short", [&] { ring.finish(); }));
  ring.abandon();
  ranges[300].offset = 4UL * 699;
  ring.start(file, ranges);
  ring.finish();
  std::ranges::reverse(reversed);
  EXPECT_EQ(reversed, numbers);
}

TEST(RowOrder, PutsEachClusterInOneRun) {
  constexpr std::size_t kClusters = 40;
  constexpr std::size_t kGroup = 5;
  const std::vector<float> centres = gaussians(kClusters * kDimension, 1);
  std::vector<float> values = gaussians(kGroup * centres.size(), 2);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += 1000 * centres[i % centres.size()];
  const std::vector<std::uint32_t> order = order_by_nearness({values, kDimension}, kGroup);
  for (std::size_t i = 0; i < order.size(); ++i) {
    EXPECT_EQ(order[i] % kClusters, order[i / kGroup * kGroup] % kClusters);
  }
}

TEST(ShardPlan, LeaveRoomForTheirGuests) {
  // Ten rows a list, each of which is second nearest to the next list.
  std::vector<std::uint32_t> choices;
  for (std::uint32_t row = 0; row < 120; ++row) {
    choices.insert(choices.end(), {row / 10, (row / 10 + 1) % 12});
  }
  const NodeLists lists(std::vector<std::uint32_t>(12, 10));
  EXPECT_EQ(ShardPlan(lists, {}, 120).count(), 1);
  const ShardPlan shards(lists, choices, 40);
  ASSERT_EQ(shards.count(), 4);
  for (std::size_t list = 0; list < 12; ++list) EXPECT_EQ(shards.of_list(list), list / 3);
}

TEST(Diskann, ThreadsAndFilesShareOneSmallCache) {
  const TemporaryFolder folder;
  const OpenOptions options{.shared_sectors = sector_cache(20 * kSectorBytes)};
  std::vector<std::pair<Index, Results>> cases;
  for (const std::uint64_t seed : {1, 2}) {
    const Index built = index_of(5000, {.metric = Metric::l2, .memory_budget = 100'000}, seed);
    built.save(folder.path() / "index");
    cases.emplace_back(open(file_reader(folder.path() / "index"), options), search(built));
  }
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (const auto& [index, expected] : cases) EXPECT_EQ(search(index).ids, expected.ids);
    });
  }
}

TEST(Diskann, AReaderKeepsItsFileWhenThePathGetsAnother) {
  const TemporaryFolder folder;
  const Index first = index_of(1100, {.metric = Metric::l2, .mmap = false});
  first.save(folder.path() / "index");
  const auto reader = mapped_reader(folder.path() / "index");
  index_of(1100, {.metric = Metric::l2, .mmap = false}, 5).save(folder.path() / "index");
  EXPECT_EQ(search(open(reader)).ids, search(first).ids);
}

TEST(Diskann, APredicateMaySearchWhileReadsAreInFlight) {
  const TemporaryFolder folder;
  index_of(2000, {.metric = Metric::l2, .mmap = false}).save(folder.path() / "index");
  const Index index = open(folder.path() / "index", {.max_buffer_size = 1});
  const auto queries = gaussians(12 * kDimension, 2);
  const Filter filter = Filter::of_predicate([&](std::int64_t id) {
    return id % 500 == 1 && index.search(std::span(queries).first(kDimension)).ids[0] != kNoId;
  });
  const Results results = index.search(queries, {.k = 4, .filter = filter}, {.threads = 1});
  EXPECT_THAT(results.ids, testing::Each(testing::AnyOf(1, 501, 1001, 1501)));
}

TEST(Diskann, EveryInstructionSetFindsTheSameRows) {
  const Index index = index_of(2000, {.metric = Metric::l2});
  const auto queries = gaussians(12 * kDimension, 2);
  const Results expected = index.search(queries, {.linear = true});
  on_each_target(
      [&] { EXPECT_EQ(index.search(queries, {.width = ListSize{2000}}).ids, expected.ids); });
}

void check_damage(std::size_t step) {
  const auto file = bytes_of(index_of(
      1001, {.metric = Metric::cosine, .max_degree = 4, .storage = {.quantize = Encoding::int8}}));
  const Results expected = search(open(memory_reader(file)));
  for (std::size_t i = 0; i < file.size() && !testing::Test::HasFailure(); i += step) {
    SCOPED_TRACE(i);
    EXPECT_TRUE(fails_with(ErrorCode::data_loss, "the input",
                           [&] { open(memory_reader({file.data(), i})); }));
    std::vector<std::byte> copy = file;
    copy[i] ^= std::byte{1} << (i % 8);
    try {
      const Results results = search(open(memory_reader(copy)));
      EXPECT_EQ(std::tie(results.ids, results.distances),
                std::tie(expected.ids, expected.distances));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::data_loss);
    }
    EXPECT_TRUE(
        fails_with(ErrorCode::data_loss, "the input", [&] { open(memory_reader(copy)).verify(); }));
  }
}

TEST(Diskann, DamageIsCaughtOrHarmless) { check_damage(211); }
TEST(Diskann, DISABLED_LongDamageToEveryByteIsCaughtOrHarmless) { check_damage(1); }

TEST(Diskann, AFailedReadFailsOnlyThatSearch) {
  struct Unreliable final : RangeReader {
    std::vector<std::byte> file = bytes_of(index_of(1500, {.metric = Metric::l2}));
    mutable int calls_left = -1;
    void read(std::span<const ReadRange> ranges) const override {
      if (calls_left-- == 0) throw Error(ErrorCode::unavailable, "timed out");
      memory_reader(file)->read(ranges);
    }
  };
  const auto reader = std::make_shared<Unreliable>();
  const Results expected = search(open(reader));
  for (const int calls : {0, 1, 2}) {
    const Index index = open(reader);
    reader->calls_left = calls;
    EXPECT_TRUE(fails_with(ErrorCode::unavailable, "timed out", [&] { search(index); }));
    EXPECT_EQ(search(index).ids, expected.ids);
  }
}

}  // namespace
}  // namespace nearmost::test
