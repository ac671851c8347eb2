#include "base/thread_budget.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/job.h"

namespace nearmost {
namespace {

TEST(ThreadBudget, CoversACallAndBackgroundWorkTogether) {
  const auto budget = std::make_shared<ThreadBudget>(3);
  std::atomic<int> running = 0;
  std::atomic<int> excesses = 0;
  std::atomic<int> done = 0;
  const auto loop = [&] {
    const Context context = budget->limited({});
    Job(context).for_each(50, [&](std::size_t, std::size_t) {
      if (++running > 3) ++excesses;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      --running;
      ++done;
    });
  };
  {
    std::vector<std::jthread> background(4);
    for (std::jthread& thread : background) {
      thread = std::jthread([&] { budget->run_when_free({}, loop); });
    }
    loop();
  }
  EXPECT_EQ(done, 250);
  EXPECT_EQ(excesses, 0);
}

TEST(ThreadBudget, AWaitForAPlaceCanBeStopped) {
  const auto budget = std::make_shared<ThreadBudget>(1);
  bool has_run = false;
  budget->run_when_free({}, [&] {
    const std::jthread waiting(
        [&](const std::stop_token& stop) { budget->run_when_free(stop, [&] { has_run = true; }); });
  });
  EXPECT_FALSE(has_run);
}

}  // namespace
}  // namespace nearmost
