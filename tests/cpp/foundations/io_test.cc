#include <fstream>
#include <numeric>

#include "io/atomic_file.h"
#include "io/cache.h"
#include "io/container.h"
#include "io/output.h"
#include "support.h"

namespace nearmost::test {
namespace {

std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

std::string text_of(const std::filesystem::path& path) {
  std::string text;
  std::ifstream(path) >> text;
  return text;
}

TEST(Cache, DropsTheLeastRecentlyUsedToStayWithinItsBudget) {
  Cache<int> cache(3 * (1000 + Cache<int>::kEntryOverhead));
  for (const int key : {1, 2, 3}) cache.insert(key, std::make_shared<int>(key), 1000);
  EXPECT_EQ(cache.free_bytes(), 0);
  const auto held = cache.find(2);
  cache.find(1);
  cache.find(3);
  cache.insert(4, std::make_shared<int>(4), 1000);
  cache.insert(5, std::make_shared<int>(5), 1'000'000);
  cache.insert(1, std::make_shared<int>(-1), 400);
  EXPECT_EQ(cache.find(2), nullptr);
  EXPECT_EQ(cache.find(5), nullptr);
  EXPECT_EQ(*held + *cache.find(1) + *cache.find(3) + *cache.find(4), 8);
  EXPECT_EQ(cache.free_bytes(), 600);
}

TEST(AtomicFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "file";
  write_atomically(path, [](Sink& sink) { sink.write(as_bytes("old")); });
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "file': midway", [&] {
    write_atomically(path, [](Sink& sink) {
      sink.write(as_bytes("new"));
      reject("midway");
    });
  }));
  EXPECT_EQ(text_of(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(AtomicFile, KeepsPermissionsAndFollowsALink) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "file";
  std::ofstream(path) << "old";
  constexpr auto kPrivate =
      std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(path, kPrivate);
  std::filesystem::create_symlink(path, folder.path() / "link");
  write_atomically(folder.path() / "link", [](Sink& sink) { sink.write(as_bytes("new")); });
  EXPECT_EQ(text_of(path), "new");
  EXPECT_EQ(std::filesystem::status(path).permissions(), kPrivate);
}

TEST(Readers, AllFillManyRangesAndRefuseOnePastTheEnd) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "file";
  std::ofstream(path) << "0123456789";
  for (const auto& reader :
       {memory_reader(as_bytes("0123456789")), file_reader(path), mapped_reader(path)}) {
    std::string text(5, ' ');
    const auto buffer = std::as_writable_bytes(std::span(text));
    reader->read(std::array{ReadRange{8, buffer.first(2)}, ReadRange{1, buffer.last(3)}});
    EXPECT_EQ(text, "89123");
    EXPECT_EQ(reader->size(), 10);
    EXPECT_TRUE(fails_with(ErrorCode::data_loss, "cut short",
                           [&] { reader->read(std::array{ReadRange{6, buffer}}); }));
  }
}

TEST(Spool, GivesBackWhatWasWrittenOnEitherSideOfItsBudget) {
  for (const std::uint64_t budget : {0, 100, 1 << 20}) {
    Spool spool(budget);
    std::string expected;
    for (int i = 0; i < 100; ++i) {
      spool.write(as_bytes(std::to_string(i)));
      expected += std::to_string(i);
    }
    EXPECT_TRUE(std::ranges::equal(spool.contents().bytes, as_bytes(expected)));
  }
}

TEST(Column, CopiesKeepTheirOwnRowsAsOthersGrow) {
  const auto with = [](const Column& column, int value) {
    return column.with_rows(std::as_bytes(std::span(&value, 1)));
  };
  const Column three = with(Column::of<int>({1, 2}), 3);
  const Column four = with(three, 4);
  const Column branch = with(three, 40);
  EXPECT_EQ(three.size(), 3);
  EXPECT_EQ(four.at<int>(3), 4);
  EXPECT_EQ(branch.at<int>(3), 40);
  std::span<const SharedBytes> nothing;
  EXPECT_THAT(copy_as<int>(four.accept(1, 3, nothing).bytes), testing::ElementsAre(2, 3, 4));
}

TEST(Container, ChecksABlockWhenItIsFirstUsedAndNoSooner) {
  std::vector<int> values(3 * Section::kBlockBytes / sizeof(int));
  std::iota(values.begin(), values.end(), 0);
  ContainerContents contents;
  contents.add("values", Column::of(values));
  ByteSink file;
  const Context context;
  Job job(context);
  write_container(contents, file, job);
  file.bytes[file.bytes.size() / 2] ^= std::byte{1};
  const Container container(std::make_shared<Input>(memory_reader(file.bytes)), file.bytes);
  for (const Placement placement : {Placement::mapped, Placement::resident}) {
    const Column column = container.column("values", values.size(), sizeof(int), placement);
    EXPECT_EQ(column.at<int>(5), 5);
    EXPECT_EQ(column.at<int>(values.size() - 1), values.back());
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_TRUE(
          fails_with(ErrorCode::data_loss, "checksum", [&] { column.row(values.size() / 2); }));
    }
  }
}

}  // namespace
}  // namespace nearmost::test
