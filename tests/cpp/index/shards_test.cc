#include <array>
#include <thread>

#include "index/shard_folder.h"
#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::size_t kDimension = 8;
constexpr std::size_t kShardRows = 300;

class Shards : public testing::Test {
 protected:
  Rows rows() const { return {values_, kDimension}; }
  const std::filesystem::path& path() const { return folder_.path(); }

  // Writes the rows as four shards of one model, and returns their names.
  std::vector<std::string> write_shards(const std::string& prefix) const {
    Trainer trainer({{"type", "ivf"}, {"metric", "l2"}, {"dimension", "8"}, {"nlist", "4"}});
    trainer.add(rows());
    trainer.finish().save(path() / "model");
    std::vector<std::string> files;
    for (std::size_t first = 0; first < rows().count(); first += kShardRows) {
      Writer writer(Training::load(path() / "model"));
      for (std::size_t row = first; row < first + kShardRows; ++row) {
        writer.add(std::array{static_cast<std::int64_t>(row)}, rows().slice(row, 1));
      }
      writer.write(path() / files.emplace_back(prefix + std::to_string(first)));
    }
    return files;
  }

 private:
  TemporaryFolder folder_;
  std::vector<float> values_ = gaussians(4 * kShardRows * kDimension, 1);
};

TEST_F(Shards, ThreadsSearchThemAsOneIndex) {
  ShardFolder(path(), {}).commit(write_shards("a"));
  const Index index = open(path());
  const Index whole = build(rows(), {}, Flat{.metric = Metric::l2});
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t count = 1; count < 6; ++count) {
        const auto queries = rows().slice(100 * count, count).values;
        EXPECT_EQ(index.search(queries, {.width = Nprobe{4}}, {.threads = 4}).ids,
                  whole.search(queries).ids);
      }
    });
  }
}

TEST_F(Shards, OpeningSucceedsWhileTheyAreReplaced) {
  const ShardFolder folder(path(), {});
  std::vector<std::string> files = write_shards("a");
  folder.commit(files);
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_EQ(open(path()).count(), rows().count());
  });
  for (int round = 0; round < 20; ++round) {
    const std::vector<std::string> old = files;
    for (std::size_t i = 0; i < files.size(); ++i) {
      std::filesystem::create_hard_link(path() / old[i], path() / (files[i] += 'x'));
    }
    folder.commit(files);
    for (const std::string& file : old) folder.remove(file);
  }
}

}  // namespace
}  // namespace nearmost::test
