#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

namespace nearmost {

// Queues `copies` runs of `task` on the process's one pool, which starts workers until it has that
// many, or `workers` if that is more. A forked child starts with an empty pool. `task` must not
// throw.
void run_on_pool(const std::function<void()>& task, std::size_t copies, std::size_t workers = 0);

// Waits briefly without sleeping: waking a thread takes longer than many of our tasks.
template <class Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace nearmost
