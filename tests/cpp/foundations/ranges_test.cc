#include <numeric>

#include "io/container.h"
#include "io/range_runs.h"
#include "io/read_scope.h"
#include "support.h"

namespace nearmost::test {
namespace {

// Bytes that can only be read by range.
class Unmapped final : public RangeReader {
 public:
  explicit Unmapped(std::span<const std::byte> bytes) : memory_(memory_reader(bytes)) {}

  void read(std::span<const ReadRange> ranges) const override { memory_->read(ranges); }

 private:
  std::shared_ptr<RangeReader> memory_;
};

TEST(RangeRuns, JoinUpToTheGapAndTheLength) {
  const std::vector<Extent> extents{{0, 10}, {2, 3}, {14, 6}, {25, 5}, {30, 96}};
  const std::vector<RangeRun> runs = join_ranges(extents, 4, 100);
  ASSERT_EQ(runs.size(), 3);
  EXPECT_EQ(runs[0].extent.size, 20);
  EXPECT_EQ(runs[0].end, 3);
  EXPECT_EQ(runs[1].extent.size, 5);
  EXPECT_EQ(runs[2].extent.offset, 30);
}

TEST(Container, AnyRowsOfSmallBlocksAreReadJoinedAndChecked) {
  std::vector<int> values(100'003);
  std::iota(values.begin(), values.end(), 0);
  ContainerContents contents;
  contents.add("values", Column::of(values));
  contents.set_block_bytes("values", Section::kSmallBlockBytes);
  ByteSink file;
  const Context context;
  Job job(context);
  write_container(contents, file, job);
  const auto input = std::make_shared<Input>(std::make_shared<Unmapped>(file.bytes));
  const Container container(input, file.bytes);
  container.verify(job);
  const Column column = container.column("values", values.size(), sizeof(int));

  constexpr std::size_t kCount = 40;
  Random random(1);
  std::vector<std::size_t> firsts{values.size() - kCount, 0, 0};
  while (firsts.size() < 200) firsts.push_back(random.below(values.size() - kCount));
  std::vector<Extent> extents;
  for (const std::size_t first : firsts) column.plan(first, kCount, extents);
  ReadScope scope(job);
  const Fetched fetched = fetch_joined(*input, extents);
  const ReadCost cost = scope.take_cost();
  EXPECT_EQ(cost.rounds, 1);
  EXPECT_LT(cost.requests, firsts.size());
  std::span<const SharedBytes> pieces = fetched.extents;
  for (const std::size_t first : firsts) {
    EXPECT_THAT(copy_as<int>(column.accept(first, kCount, pieces).bytes),
                testing::ElementsAreArray(&values[first], kCount));
  }
}

TEST(Container, RefusesABlockSizeThatItCannotUse) {
  for (const std::size_t bytes : {32, 1000, 32768}) {
    ContainerContents contents;
    contents.add("values", Column::of(std::vector<int>(1000)));
    contents.set_block_bytes("values", bytes);
    ByteSink file;
    const Context context;
    Job job(context);
    write_container(contents, file, job);
    EXPECT_TRUE(fails_with(ErrorCode::data_loss, "block_bytes.values", [&] {
      const Container opened(std::make_shared<Input>(memory_reader(file.bytes)), file.bytes);
    }));
  }
}

}  // namespace
}  // namespace nearmost::test
