#include "base/thread_budget.h"

#include <algorithm>

#include "base/thread_pool.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostWorkers = 1023;

}  // namespace

Context ThreadBudget::limited(Context context) {
  if (limit_ == 0 || context.threads != 0) return context;
  context.threads = limit_;
  if (context.executor) return context;
  context.executor = [this](const std::function<void()>& help) {
    const auto help_if_free = [budget = shared_from_this(), help] {
      if (!budget->try_take()) return;
      help();
      budget->give_back();
    };
    run_on_pool(help_if_free, 1, std::min(limit_ - 1, kMostWorkers));
  };
  return context;
}

void ThreadBudget::run_when_free(const std::stop_token& stop, FunctionRef<void()> work) {
  if (limit_ == 0) {
    work();
    return;
  }
  {
    std::unique_lock lock(mutex_);
    ++waiting_;
    const bool is_free = freed_.wait(lock, stop, [this] { return free_ != 0; });
    --waiting_;
    if (!is_free) return;
    --free_;
  }
  const std::shared_ptr<void> place(nullptr, [this](void*) { give_back(); });
  work();
}

// Background work goes first, or a stream of searches could starve it.
bool ThreadBudget::try_take() {
  const std::scoped_lock lock(mutex_);
  if (free_ <= waiting_) return false;
  --free_;
  return true;
}

void ThreadBudget::give_back() {
  const std::scoped_lock lock(mutex_);
  ++free_;
  freed_.notify_all();
}

}  // namespace nearmost
