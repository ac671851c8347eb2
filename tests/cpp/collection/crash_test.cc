#include <set>

#include "allocations.h"
#include "collection/simulated_disk.h"
#include "collection/versions.h"
#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::int64_t kAbsent = 0;
const std::filesystem::path kFolder = "/books";

CollectionOptions on(std::shared_ptr<SimulatedDisk> disk) {
  return {.background = false, .threads = 1, .file_system = std::move(disk)};
}

bool succeeds(const std::function<void()>& step) {
  try {
    const Exposed exposed;
    step();
    return true;
  } catch (const std::bad_alloc&) {
    return false;  // The step's own arguments are allocated too.
  } catch (const Error& error) {
    EXPECT_THAT(error.code(),
                testing::AnyOf(ErrorCode::resource_exhausted, ErrorCode::failed_precondition))
        << error.what();
    return false;
  }
}

// Goes through every kind of change, carrying on after failures, and notes what may have been kept.
class Workload {
 public:
  explicit Workload(bool fills_segments) : fills_segments_(fills_segments) {}

  void run(const std::shared_ptr<SimulatedDisk>& disk) {
    if (!succeeds([&] { books_ = Collection::create(kFolder, versioned_schema(), on(disk)); })) {
      return;
    }
    was_created_ = true;
    write(0, 20);
    write(5, 3);
    remove(0, 2);
    succeeds([&] { books_->flush(); });
    write(10, fills_segments_ ? 1100 : 15);
    remove(6, 2);
    const bool is_indexed = succeeds([&] { books_->create_index("vector", Hnsw{}); });
    index_types_ =
        is_indexed ? std::set<std::string>{"hnsw"} : std::set<std::string>{"flat", "hnsw"};
    write(8, 4);
    succeeds([&] { books_->add_field({.name = "later", .nullable = true}); });
    write(3, 1);
    succeeds([&] { books_->optimize(); });
    remove(12, 5);
    write(1, 2);
    succeeds([&] { books_->query({"vector", vector_of(1, 1)}, {"version > 2"}); });
    expect_possible(versions_in(*books_));
    succeeds([&] { books_->close(); });
    if (succeeds([&] { books_ = Collection::open(kFolder, on(disk)); })) write(14, 6);
    books_.reset();
  }

  // Opens the folder, checks it, and checks that it takes writes again.
  void check(const std::shared_ptr<SimulatedDisk>& disk) const {
    if (!was_created_ && !has_manifest(*disk))
      Collection::create(kFolder, versioned_schema(), on(disk));
    Collection books = Collection::open(kFolder, on(disk));
    books.verify();
    Versions found = versions_in(books);
    EXPECT_THAT(index_types_, testing::Contains(books.schema().fields[2].index.values.at("type")));
    EXPECT_EQ(books.stats().rebuilt_indexes, 0);
    expect_possible(found);

    put(books, 0, 1, found[0] = 999);
    disk->fail_at(0, Fault::power_cut);
    succeeds([&] { books.close(); });
    disk->restart();
    EXPECT_EQ(versions_in(Collection::open(kFolder, on(disk))), found);
  }

  bool was_created() const { return was_created_; }

 private:
  static bool has_manifest(SimulatedDisk& disk) {
    return std::ranges::count(disk.list(kFolder), "MANIFEST") != 0;
  }

  void expect_possible(const Versions& found) const {
    for (const auto& [key, version] : found) EXPECT_TRUE(possible_.contains(key));
    for (const auto& [key, versions] : possible_) {
      const std::int64_t version = found.contains(key) ? found.at(key) : kAbsent;
      ASSERT_TRUE(versions.contains(version)) << "key " << key << " has version " << version;
    }
  }

  void note(std::int64_t first, std::int64_t count, std::int64_t version, bool is_acknowledged) {
    for (std::int64_t key = first; key < first + count; ++key) {
      std::set<std::int64_t>& versions =
          possible_.try_emplace(key, std::set{kAbsent}).first->second;
      if (is_acknowledged) versions.clear();
      versions.insert(version);
    }
  }

  void write(std::int64_t first, std::int64_t count) {
    ++version_;
    note(first, count, version_, succeeds([&] { put(*books_, first, count, version_); }));
  }

  void remove(std::int64_t first, std::int64_t count) {
    note(first, count, kAbsent, succeeds([&] { erase(*books_, first, count); }));
  }

  bool fills_segments_;
  std::optional<Collection> books_;
  bool was_created_ = false;
  std::int64_t version_ = 0;
  std::map<std::int64_t, std::set<std::int64_t>> possible_;
  std::set<std::string> index_types_ = {"flat"};
};

using AfterFailure = std::function<void(const Workload&, const std::shared_ptr<SimulatedDisk>&)>;

void fail_at_each_step(Fault fault, bool fills_segments, std::size_t stride, std::uint64_t seed,
                       const AfterFailure& after) {
  std::size_t step = 0;
  for (bool has_failed = true; has_failed && !testing::Test::HasFailure(); step += stride) {
    SCOPED_TRACE(testing::Message() << "step " << step << ", seed " << seed);
    const auto disk = std::make_shared<SimulatedDisk>(1000 * seed + step);
    disk->fail_at(step, fault);
    Workload workload(fills_segments);
    workload.run(disk);
    has_failed = disk->has_failed();
    fault == Fault::power_cut ? disk->restart() : disk->repair();
    after(workload, disk);
  }
  EXPECT_GT(step, 100);
}

void check(const Workload& workload, const std::shared_ptr<SimulatedDisk>& disk) {
  workload.check(disk);
}

void fail_recovery_at_each_step(const Workload& workload,
                                const std::shared_ptr<SimulatedDisk>& crashed) {
  if (!workload.was_created()) return;
  for (const Fault fault : {Fault::power_cut, Fault::full_disk}) {
    for (std::size_t step = 0;; ++step) {
      const auto disk = crashed->copy(step);
      disk->fail_at(step, fault);
      versions_in(Collection::open(kFolder, on(disk)));
      if (!disk->has_failed()) break;
      fault == Fault::power_cut ? disk->restart() : disk->repair();
      workload.check(disk);
    }
  }
}

void fail_allocations(std::size_t stride) {
  std::size_t skipped = 0;
  for (bool has_failed = true; has_failed && !testing::Test::HasFailure(); skipped += stride) {
    SCOPED_TRACE(testing::Message() << "allocation " << skipped);
    const auto disk = std::make_shared<SimulatedDisk>(skipped);
    Workload workload(false);
    fail_allocation_after(skipped);
    workload.run(disk);
    has_failed = has_allocation_failed();
    fail_allocation_after(SIZE_MAX);
    workload.check(disk->copy(skipped));
    disk->restart();
    workload.check(disk);
  }
  EXPECT_GT(skipped, 1000);
}

TEST(Crash, AFailedAllocationLosesNothing) { fail_allocations(11); }

TEST(Crash, DISABLED_LongEveryAllocationMayFail) { fail_allocations(1); }

TEST(Crash, APowerCutAtAnyStepLosesNoAcknowledgedWrite) {
  for (const std::uint64_t seed : {1, 2, 3})
    fail_at_each_step(Fault::power_cut, false, 1, seed, check);
}

TEST(Crash, WritingResumesAfterAFullDiskAtAnyStep) {
  fail_at_each_step(Fault::full_disk, false, 1, 1, check);
}

TEST(Crash, OneFailedStepLosesNothing) { fail_at_each_step(Fault::one_error, false, 1, 1, check); }

TEST(Crash, OneFailedStepAndALaterPowerCutLoseNothing) {
  fail_at_each_step(Fault::one_error, false, 1, 2, [](const Workload& workload, const auto& disk) {
    disk->restart();
    workload.check(disk);
  });
}

TEST(Crash, ABatchThatSpansSegmentsSurvivesAPowerCut) {
  fail_at_each_step(Fault::power_cut, true, 3, 1, check);
}

TEST(Crash, RecoveryItselfMayFailAtAnyStep) {
  fail_at_each_step(Fault::power_cut, false, 7, 1, fail_recovery_at_each_step);
}

TEST(Crash, DISABLED_LongEveryFaultAtEveryStepWithManySeeds) {
  for (std::uint64_t seed = 10; seed < 14; ++seed) {
    fail_at_each_step(Fault::power_cut, false, 1, seed, fail_recovery_at_each_step);
    for (const Fault fault : {Fault::power_cut, Fault::full_disk, Fault::one_error}) {
      fail_at_each_step(fault, true, 1, seed, check);
    }
  }
}

TEST(Crash, AfterAFailedSyncWritesAreRefusedUntilReopen) {
  const auto disk = std::make_shared<SimulatedDisk>();
  Collection books = Collection::create(kFolder, versioned_schema(), on(disk));
  put(books, 0, 1, 1);
  disk->fail_at(1, Fault::one_error);
  EXPECT_TRUE(fails_with(ErrorCode::resource_exhausted, "upsert", [&] { put(books, 0, 1, 2); }));
  EXPECT_TRUE(fails_with(ErrorCode::failed_precondition, "reopened", [&] { put(books, 1, 1, 3); }));
  EXPECT_TRUE(fails_with(ErrorCode::failed_precondition, "reopened", [&] { books.flush(); }));
  EXPECT_EQ(versions_in(books), (Versions{{0, 1}}));
  books.close();
  books = Collection::open(kFolder, on(disk));
  put(books, 0, 1, 4);
  EXPECT_EQ(versions_in(books), (Versions{{0, 4}}));
}

TEST(Crash, ARelaxedSyncLosesOnlyTheLatestWritesAndNeverAKey) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const auto disk = std::make_shared<SimulatedDisk>(seed);
    CollectionOptions options = on(disk);
    options.wal_sync_every = seed % 2 == 0 ? 0 : 10;
    Collection books = Collection::create(kFolder, versioned_schema(), options);
    put(books, 0, 25, 1);
    books.flush();
    const std::size_t syncs = disk->syncs();
    for (std::int64_t key = 0; key < 25; ++key) put(books, key, 1, 2);
    EXPECT_EQ(disk->syncs() - syncs, seed % 2 == 0 ? 0 : 2);
    disk->fail_at(0, Fault::power_cut);
    EXPECT_FALSE(succeeds([&] { books.close(); }));
    disk->restart();

    const Versions found = versions_in(Collection::open(kFolder, on(disk)));
    ASSERT_EQ(found.size(), 25);
    for (std::int64_t key = 1; key < 25; ++key) EXPECT_LE(found.at(key), found.at(key - 1));
    EXPECT_TRUE(seed % 2 == 0 || found.at(19) == 2);
  }
}

}  // namespace
}  // namespace nearmost::test
