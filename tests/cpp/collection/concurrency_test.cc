#include <atomic>
#include <chrono>
#include <thread>

#include "collection/simulated_disk.h"
#include "collection/versions.h"
#include "support.h"

namespace nearmost::test {
namespace {

const Projection kEverything{.include_vectors = true};

Schema graph_schema() {
  Schema schema = versioned_schema();
  schema.fields[2].index = Hnsw{.metric = Metric::l2};
  schema.max_docs_per_segment = 2000;
  return schema;
}

// Repeats `step` on another thread until this is destroyed, and at least once.
std::jthread repeating(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    do step();
    while (!stop.stop_requested());
  });
}

TEST(Concurrency, WritersThatWaitTogetherShareASync) {
  const auto disk = std::make_shared<SimulatedDisk>();
  Collection books = Collection::create("/books", versioned_schema(), {.file_system = disk});
  disk->before_sync = [] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
  const std::size_t before = disk->syncs();
  {
    std::vector<std::jthread> writers;
    for (std::int64_t first = 0; first < 80; first += 10) {
      writers.emplace_back([&books, first] {
        for (std::int64_t key = first; key < first + 10; ++key) put(books, key, 1, 1);
      });
    }
  }
  EXPECT_LE(disk->syncs() - before, 50);
  const auto crashed = disk->copy(1);
  crashed->restart();
  EXPECT_EQ(versions_in(Collection::open("/books", {.file_system = crashed})).size(), 80);
}

TEST(Concurrency, ReadersSeeWholeDocumentsThroughEveryKindOfChange) {
  constexpr std::int64_t kKeys = 1500;
  constexpr std::int64_t kRun = 100;
  const TemporaryFolder folder;
  Collection books = Collection::create(folder.path() / "books", graph_schema());
  put(books, 0, kKeys, 1);
  Collection follower = Collection::open(folder.path() / "books", {.read_only = true});
  Versions expected;
  {
    const auto scanner = repeating([&] {
      EXPECT_EQ(versions_in(books.scan({"version > 0"}, kEverything)(SIZE_MAX)).size(), kKeys);
    });
    const auto searcher = repeating([&] {
      const std::vector<float> query = vector_of(700, 1);
      const Search search{"vector", query, {.k = 20}};
      EXPECT_EQ(versions_in(books.query(search, {}, kEverything)[0]).size(), 20);
      EXPECT_EQ(versions_in(follower.query(search, {}, kEverything)[0]).size(), 20);
      EXPECT_FALSE(books.group_by_query({"vector", query, {.linear = true}}, {"version"}).empty());
      EXPECT_EQ(books.fetch(std::vector<Value>{700}).key(0), Value(700));
      EXPECT_EQ(books.stats().document_count, kKeys);
    });
    const auto refresher = repeating([&] {
      follower.refresh();
      EXPECT_EQ(follower.size(), kKeys);
    });
    std::size_t round = 0;
    const auto keeper = repeating([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
      ++round % 3 == 0 ? books.optimize() : books.flush();
      round % 2 == 0 ? books.drop_index("note") : books.create_index("note", {{"type", "invert"}});
      books.backup(folder.path() / std::to_string(round));
      books.verify();
    });
    for (std::int64_t version = 2; version < 122; ++version) {
      const std::int64_t first = version * kRun % kKeys;
      put(books, first, kRun, version);
      for (std::int64_t key = first; key < first + kRun; ++key) expected[key] = version;
    }
  }
  EXPECT_EQ(versions_in(books), expected);
  EXPECT_EQ(books.stats().background_error, "");
  follower.refresh();
  EXPECT_EQ(versions_in(follower), expected);
  EXPECT_EQ(versions_in(Collection::open(folder.path() / "1")).size(), kKeys);
}

TEST(Concurrency, CompactionKeepsTheDeletionsThatCameWhileItRan) {
  const auto disk = std::make_shared<SimulatedDisk>();
  const CollectionOptions options{.background = false, .file_system = disk};
  Collection books = Collection::create("/books", graph_schema(), options);
  for (std::int64_t segment = 0; segment < 5; ++segment) {
    put(books, 100 * segment, 100, 1);
    books.flush();
  }
  put(books, 95, 10, 2);
  erase(books, 200, 100);
  books.flush();
  Versions expected = versions_in(books);

  // The first sync of the compaction is that of its new document file.
  std::atomic<bool> has_begun = false;
  disk->before_sync = [&] {
    if (has_begun.exchange(true)) return;
    std::jthread([&] {
      erase(books, 90, 8);
      put(books, 400, 3, 3);
    }).join();
  };
  books.optimize();
  for (std::int64_t key = 90; key < 98; ++key) expected.erase(key);
  for (std::int64_t key = 400; key < 403; ++key) expected[key] = 3;
  EXPECT_EQ(books.stats().immutable_segments, 1);
  EXPECT_EQ(books.stats().deleted_documents, 11);
  EXPECT_EQ(versions_in(books), expected);
  books.close();
  EXPECT_EQ(versions_in(Collection::open("/books", options)), expected);
}

TEST(Concurrency, ClosingUnderOtherThreadsKeepsWhatTheyWereToldIsWritten) {
  const TemporaryFolder folder;
  Collection books = Collection::create(folder.path(), graph_schema());
  std::atomic<std::int64_t> written = 0;
  std::jthread writer([&] {
    EXPECT_TRUE(fails_with(ErrorCode::failed_precondition, "closed", [&] {
      for (;; written.notify_one()) {
        put(books, written, 300, 1);
        written += 300;
        books.query({"vector", vector_of(1, 1)});
      }
    }));
  });
  for (std::int64_t seen = 0; seen < 3000; seen = written) written.wait(seen);
  books.close();
  writer.join();
  EXPECT_EQ(versions_in(Collection::open(folder.path())).size(), written);
}

}  // namespace
}  // namespace nearmost::test
