#include <sched.h>

#include <atomic>
#include <ctime>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include "base/cpu_count.h"
#include "base/job.h"
#include "support.h"

namespace nearmost::test {
namespace {

using namespace std::chrono_literals;

std::optional<std::size_t> limit_with(const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text;
  }
  return cgroup_cpu_limit(root.path());
}

TEST(CpuCount, RoundsUpTheTightestQuotaOfAGroupAndItsAncestors) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/a/b\n"},
                        {"sys/fs/cgroup/a/b/cpu.max", "max 100000\n"},
                        {"sys/fs/cgroup/a/cpu.max", "150000 100000\n"},
                        {"sys/fs/cgroup/cpu.max", "6400000 100000\n"}}),
            2);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "250000\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            3);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}),
            std::nullopt);
  EXPECT_EQ(limit_with({}), std::nullopt);
}

TEST(CpuCount, IsOneWhenPinned) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(default_threads(), 1);
  }).join();
}

std::size_t threads_used(const Context& context) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::vector<int> runs(200);
  Job job(context);
  job.for_each(runs.size(), [&](std::size_t task, std::size_t worker) {
    std::this_thread::sleep_for(100us);
    const std::scoped_lock lock(mutex);
    EXPECT_LT(worker, context.threads);
    threads.insert(std::this_thread::get_id());
    ++runs[task];
  });
  EXPECT_THAT(runs, testing::Each(1));
  return threads.size();
}

TEST(Job, RunsEachTaskOnceWithinItsThreadLimit) {
  for (const std::size_t limit : {6, 2, 1}) EXPECT_LE(threads_used({.threads = limit}), limit);
}

TEST(Job, UsesTheCallersExecutorEvenIfItRunsLate) {
  std::vector<std::function<void()>> postponed;
  EXPECT_EQ(threads_used({.threads = 3,
                          .executor = [&](auto task) { postponed.push_back(std::move(task)); }}),
            1);
  EXPECT_EQ(postponed.size(), 2);
  for (const auto& task : postponed) task();
}

TEST(Job, IdleWorkersUseNoCpu) {
  threads_used({.threads = 4});
  std::this_thread::sleep_for(50ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
}

TEST(Job, RethrowsTheLowestFailureAndWorksAfterwards) {
  const Context context{.threads = 4};
  Job job(context);
  for (int round = 0; round < 20; ++round) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "task 30.", [&] {
      job.for_each(100, [](std::size_t task, std::size_t) {
        if (task >= 30) reject("task {}.", task);
      });
    }));
  }
}

TEST(Job, StopsWhenAskedAndReportsOnTheCallingThread) {
  std::stop_source source;
  const auto caller = std::this_thread::get_id();
  const Context context{
      .threads = 3, .stop = source.get_token(), .progress = [&](const Progress& progress) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        EXPECT_EQ(progress.stage, "waiting");
        if (progress.done > 0) source.request_stop();
      }};
  Job job(context);
  job.begin("waiting", 1'000'000);
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "stop", [&] {
    job.for_each(1'000'000, [&](std::size_t, std::size_t) {
      std::this_thread::sleep_for(1ms);
      job.advance(1);
    });
  }));
}

}  // namespace
}  // namespace nearmost::test
