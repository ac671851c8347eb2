#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <thread>

#include "base/fail.h"
#include "base/function_ref.h"
#include "nearmost/context.h"

namespace nearmost {

// One public call at work: its threads, cancellation and progress. The thread that made it runs
// the loops; their tasks may call check() and advance().
class Job {
 public:
  explicit Job(const Context& context);
  // For a loop inside a task of `outer`: it has one thread, and ends when `outer` should.
  // NOLINTNEXTLINE(google-explicit-constructor): this makes no copy
  explicit Job(Job& outer) : context_(outer.context_), outer_(&outer), threads_(1) {}

  // Worker numbers are below this.
  std::size_t threads();

  // Runs tasks 0 to count - 1 and returns when all have ended. If some throw, it rethrows what the
  // lowest one threw.
  void for_each(std::size_t count, FunctionRef<void(std::size_t task, std::size_t worker)> body);
  // Cuts [0, count) into runs of `grain`, whatever the thread count.
  void for_ranges(std::size_t count, std::size_t grain,
                  FunctionRef<void(std::size_t begin, std::size_t end, std::size_t worker)> body);

  // `stage` must be a literal.
  void begin(std::string_view stage, std::uint64_t total);
  void advance(std::uint64_t steps) { done_.fetch_add(steps, std::memory_order_relaxed); }
  // Reports the current stage as complete.
  void finish();
  // Throws if the call should end, and reports progress when that is due.
  void check();

 private:
  class Loop;

  const Context& context_;
  Job* outer_ = nullptr;
  std::thread::id owner_ = std::this_thread::get_id();
  std::size_t threads_;
  std::atomic<bool> abandoned_ = false;
  std::string_view stage_;
  std::uint64_t total_ = 0;
  std::atomic<std::uint64_t> done_ = 0;
  std::chrono::steady_clock::time_point next_report_;
};

// Runs the body of a public call as a job.
template <class Body>
decltype(auto) operation(std::string_view name, const Context& context, const Body& body) {
  Job job(context);
  return operation(name, [&] { return body(job); });
}

// How many rows of this width make a task that is worth handing out and quick to cancel.
constexpr std::size_t rows_per_task(std::size_t row_bytes) {
  return 1 + (std::size_t{512} << 10) / (row_bytes + 1);
}

}  // namespace nearmost
