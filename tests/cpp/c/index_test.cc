#include <array>
#include <cstring>
#include <thread>

#include "c_support.h"

namespace nearmost::test {
namespace {

using testing::ElementsAre;
using OwnedIndex = Owned<nearmost_index*, nearmost_index_free>;
using OwnedFilter = Owned<nearmost_filter*, nearmost_filter_free>;

constexpr std::size_t kRows = 2000;
constexpr std::size_t kDimension = 8;

struct File {
  std::vector<std::byte> bytes;
  nearmost_status status = NEARMOST_OK;
  int releases = 0;

  nearmost_sink sink() {
    const auto write = [](void* user, const void* more, std::size_t size) {
      auto& file = *static_cast<File*>(user);
      file.bytes.insert(file.bytes.end(), static_cast<const std::byte*>(more),
                        static_cast<const std::byte*>(more) + size);
      return file.status;
    };
    return {write, this};
  }

  nearmost_reader reader() {
    const auto read = [](void* user, const nearmost_range* ranges, std::size_t count) {
      const auto& file = *static_cast<File*>(user);
      if (file.status != NEARMOST_OK) return nearmost_fail(file.status, "the disk is gone");
      EXPECT_LE(count, 2);
      for (const auto& [offset, size, buffer] : std::span(ranges, count)) {
        std::memcpy(buffer, file.bytes.data() + offset, size);
      }
      return file.status;
    };
    return {read, this, bytes.size(), 2, [](void* user) { ++static_cast<File*>(user)->releases; }};
  }
};

class CIndex : public testing::Test {
 protected:
  void build_as(const Strings& options) {
    ASSERT_TRUE(gave(nearmost_index_build(&rows, nullptr, options, nullptr, index.out())));
  }

  nearmost_status search(const Strings& options = {}, const nearmost_filter* filter = nullptr) {
    return nearmost_index_search(index, &query, ids.size(), options, filter, nullptr, ids.data(),
                                 distances.data(), &stats);
  }

  std::vector<float> values = gaussians(kRows * kDimension, 1);
  nearmost_vectors rows{values.data(), kRows, kDimension, nullptr, nullptr};
  nearmost_vectors query{values.data() + 7 * kDimension, 1, kDimension, nullptr, nullptr};
  std::array<std::int64_t, 3> ids{};
  std::array<float, 3> distances{};
  nearmost_stats stats{};
  File file;
  nearmost_sink sink = file.sink();
  OwnedIndex index;  // which may use the file
};

TEST_F(CIndex, GivesTheBytesAndAnswersOfCpp) {
  build_as({"type=ivf", "metric=l2", "nlist=16"});
  const Index expected =
      build(Rows{values, kDimension}, {}, Ivf{.metric = Metric::l2, .nlist = 16});
  ASSERT_TRUE(gave(nearmost_index_write(index, &sink, nullptr)));
  EXPECT_TRUE(file.bytes == bytes_of(expected));

  ASSERT_TRUE(
      gave(nearmost_index_open_memory(file.bytes.data(), file.bytes.size(), nullptr, index.out())));
  ASSERT_TRUE(gave(search({"nprobe=3"})));
  const Results hits =
      expected.search(std::span(query.values, kDimension), {.k = 3, .width = Nprobe{3}});
  EXPECT_THAT(ids, testing::ElementsAreArray(hits.ids));
  EXPECT_THAT(distances, testing::ElementsAreArray(hits.distances));
  EXPECT_STREQ(stats.plan, "lists");
  EXPECT_EQ(stats.width, 3);
  EXPECT_EQ(stats.rows_scanned, hits.stats[0].rows_scanned);

  OwnedStrings info;
  ASSERT_TRUE(gave(nearmost_index_info(index, info.out())));
  EXPECT_STREQ(nearmost_strings_find(info, "nlist"), "16");
  EXPECT_EQ(nearmost_strings_find(info, "nlis"), nullptr);
}

TEST_F(CIndex, EachKindOfFilterLimitsTheIds) {
  build_as({"type=flat", "metric=l2"});
  const std::array<std::int64_t, 2> allowed = {7, 42};
  const std::array<std::uint16_t, 16> roaring = {1, 0, 0, 0, 0,  0, 12346, 0,
                                                 1, 0, 0, 1, 16, 0, 7,     42};
  std::array<OwnedFilter, 3> filters;
  const auto allows = [](void*, std::int64_t id) { return id == 7 || id == 42; };
  ASSERT_TRUE(gave(nearmost_filter_of_ids(allowed.data(), allowed.size(), filters[0].out())));
  ASSERT_TRUE(gave(nearmost_filter_of_roaring(roaring.data(), sizeof roaring, filters[1].out())));
  ASSERT_TRUE(gave(nearmost_filter_of_predicate(allows, nullptr, filters[2].out())));
  for (const OwnedFilter& filter : filters) {
    ASSERT_TRUE(gave(search({}, filter)));
    EXPECT_THAT(ids, ElementsAre(7, 42, -1));
  }
}

TEST_F(CIndex, SparseRowsAreBuiltAddedAndSearched) {
  const std::array<std::uint64_t, 3> offsets = {0, 2, 3};
  const std::array<std::uint32_t, 3> coordinates = {9, 4, 4};
  const std::array<float, 3> weights = {1, 2, 3};
  rows = {weights.data(), 2, 0, offsets.data(), coordinates.data()};
  build_as({"type=flat"});
  EXPECT_TRUE(rejects(search(), "sparse"));
  query = {weights.data(), 1, 0, offsets.data(), coordinates.data()};
  const std::int64_t id = 100;
  ASSERT_TRUE(gave(nearmost_index_add(index, &query, &id, nullptr)));
  ASSERT_TRUE(gave(search()));
  EXPECT_THAT(ids, ElementsAre(1, 0, 100));
  EXPECT_THAT(distances, ElementsAre(-6, -5, -5));
}

TEST_F(CIndex, ACallbacksFailureBecomesTheCalls) {
  build_as({"type=ivf_flat", "metric=l2", "nlist=16"});
  ASSERT_TRUE(gave(nearmost_index_write(index, &sink, nullptr)));
  const nearmost_reader reader = file.reader();
  ASSERT_TRUE(gave(nearmost_index_open_reader(&reader, nullptr, index.out())));

  file.status = NEARMOST_PERMISSION_DENIED;
  EXPECT_TRUE(gave(search({"nprobe=8"}), NEARMOST_PERMISSION_DENIED, "the disk is gone"));
  file.status = NEARMOST_OK;
  EXPECT_TRUE(gave(search({"nprobe=8"})));
  EXPECT_EQ(ids[0], 7);

  File full{.bytes = {}, .status = -1};
  sink = full.sink();
  EXPECT_TRUE(gave(nearmost_index_write(index, &sink, nullptr), NEARMOST_UNAVAILABLE, "write"));

  EXPECT_EQ(file.releases, 0);
  EXPECT_TRUE(rejects(nearmost_index_open_reader(&reader, Strings{"x=1"}, index.out()), "'x'"));
  EXPECT_EQ(file.releases, 2);
}

TEST_F(CIndex, ProgressCancelsAndNoExceptionEscapes) {
  const Strings options{"type=hnsw", "metric=l2"};
  nearmost_context context{1, nullptr, nullptr};
  context.progress = [](void*, const char*, std::uint64_t, std::uint64_t) -> nearmost_status {
    return NEARMOST_CANCELLED;
  };
  EXPECT_TRUE(gave(nearmost_index_build(&rows, nullptr, options, &context, index.out()),
                   NEARMOST_CANCELLED));
  context.progress = [](void*, const char*, std::uint64_t, std::uint64_t) -> nearmost_status {
    throw std::logic_error("thrown");
  };
  EXPECT_TRUE(gave(nearmost_index_build(&rows, nullptr, options, &context, index.out()),
                   NEARMOST_INTERNAL, "thrown"));
  EXPECT_EQ(index, nullptr);
}

TEST_F(CIndex, BadArgumentsAreNamed) {
  EXPECT_TRUE(rejects(search(), "index is NULL"));
  EXPECT_TRUE(rejects(nearmost_index_build(&rows, nullptr, nullptr, nullptr, nullptr), "NULL"));
  build_as({"type=flat", "metric=l2"});
  EXPECT_TRUE(rejects(search({"linear"}), "name=value"));
  EXPECT_TRUE(rejects(search({"linear=yes"}), "true or false"));
  EXPECT_TRUE(rejects(search({"nprobe=2x"}), "whole number"));
  EXPECT_TRUE(rejects(search({"nprobe=2"}), "not a search option of flat"));
  EXPECT_TRUE(rejects(search({"ef=2", "recall=0.9"}), "only one"));
  EXPECT_TRUE(rejects(search({"depth=2"}), "'depth'"));
  EXPECT_TRUE(rejects(nearmost_index_save(index, "a", Strings{"remote.region=x"}, nullptr), "URL"));
  EXPECT_TRUE(rejects(nearmost_index_search(index, &query, INT64_MAX, nullptr, nullptr, nullptr,
                                            ids.data(), distances.data(), nullptr),
                      "k must be"));
  query.dimension = kDimension / 2;
  EXPECT_TRUE(rejects(search(), "dimension is 8"));
  query.dimension = 0;
  EXPECT_TRUE(rejects(search(), "either a dimension"));
  std::thread([] { EXPECT_STREQ(nearmost_error_message(), ""); }).join();
}

TEST_F(CIndex, AWriterMakesTheFileOfABuild) {
  const Strings options{"type=ivf_flat", "metric=l2", "nlist=4", "dimension=8"};
  Owned<nearmost_trainer*, nearmost_trainer_free> trainer;
  Owned<nearmost_training*, nearmost_training_free> training;
  Owned<nearmost_writer*, nearmost_writer_free> writer;
  ASSERT_TRUE(gave(nearmost_trainer_create(options, trainer.out())));
  ASSERT_TRUE(gave(nearmost_trainer_add(trainer, &rows)));
  ASSERT_TRUE(gave(nearmost_trainer_finish(trainer, nullptr, training.out())));
  EXPECT_TRUE(gave(nearmost_trainer_add(trainer, &rows), NEARMOST_FAILED_PRECONDITION, "used up"));
  ASSERT_TRUE(gave(nearmost_writer_create(training, writer.out())));
  ASSERT_TRUE(gave(nearmost_writer_add(writer, &rows, nullptr, nullptr)));
  ASSERT_TRUE(gave(nearmost_writer_write(writer, &sink, nullptr)));
  EXPECT_TRUE(file.bytes == bytes_of(build(Rows{values, kDimension}, {},
                                           IvfFlat{.metric = Metric::l2, .nlist = 4})));
}

}  // namespace
}  // namespace nearmost::test
