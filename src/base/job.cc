#include "base/job.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/thread_pool.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostThreads = 1024;
constexpr auto kReportInterval = std::chrono::milliseconds(50);

// Unwinds a task after another one has failed.
struct Abandoned : std::exception {};

}  // namespace

// Shared with the helpers, since one may start after the loop has ended.
class Job::Loop {
 public:
  Loop(Job& job, std::size_t count, FunctionRef<void(std::size_t, std::size_t)> body)
      : job_(job), count_(count), body_(body) {}

  void help() {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    const std::size_t worker = ++joined_;
    ++helping_;
    lock.unlock();
    work(worker);
    lock.lock();
    --helping_;
    idle_.notify_one();
  }

  void lead(FunctionRef<void()> invite_helpers) {
    guarded(count_, invite_helpers);
    work(0);
    wait_for_helpers();
    job_.abandoned_ = false;
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  void work(std::size_t worker) {
    while (!job_.abandoned_) {
      guarded(count_, [&] { job_.check(); });
      if (job_.abandoned_) return;
      const std::size_t task = next_++;
      if (task >= count_) return;
      guarded(task, [&] { body_(task, worker); });
    }
  }

  void wait_for_helpers() {
    const auto all_left = [this] { return helping_ == 0; };
    spin_until(all_left);
    std::unique_lock lock(mutex_);
    closed_ = true;
    while (!idle_.wait_for(lock, kReportInterval, all_left)) {
      lock.unlock();
      guarded(count_, [&] { job_.check(); });
      lock.lock();
    }
  }

  void guarded(std::size_t task, FunctionRef<void()> step) {
    try {
      step();
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!error_ || task < failed_task_) {
        error_ = std::current_exception();
        failed_task_ = task;
      }
      job_.abandoned_ = true;
    }
  }

  Job& job_;
  std::size_t count_;
  FunctionRef<void(std::size_t, std::size_t)> body_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> helping_ = 0;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t joined_ = 0;
  bool closed_ = false;
  std::exception_ptr error_;
  std::size_t failed_task_ = 0;
};

Job::Job(const Context& context)
    : context_(context), threads_(std::min(context.threads, kMostThreads)) {}

std::size_t Job::threads() {
  if (threads_ == 0) threads_ = default_threads();
  return threads_;
}

void Job::for_each(std::size_t count, FunctionRef<void(std::size_t, std::size_t)> body) {
  if (count <= 1 || threads() == 1) {
    for (std::size_t task = 0; task < count; ++task) {
      check();
      body(task, 0);
    }
    return;
  }
  const auto loop = std::make_shared<Loop>(*this, count, body);
  loop->lead([&] {
    const std::size_t helpers = std::min(count, threads()) - 1;
    const std::function<void()> help = [loop] { loop->help(); };
    if (context_.executor) {
      for (std::size_t i = 0; i < helpers; ++i) context_.executor(help);
    } else {
      run_on_pool(help, helpers);
    }
  });
}

void Job::for_ranges(std::size_t count, std::size_t grain,
                     FunctionRef<void(std::size_t, std::size_t, std::size_t)> body) {
  for_each(ceil_div(count, grain), [&](std::size_t task, std::size_t worker) {
    body(task * grain, std::min(count, (task + 1) * grain), worker);
  });
}

void Job::begin(std::string_view stage, std::uint64_t total) {
  stage_ = stage;
  total_ = total;
  done_.store(0, std::memory_order_relaxed);
}

void Job::finish() {
  if (context_.progress) context_.progress({stage_, total_, total_});
}

void Job::check() {
  if (outer_ != nullptr) {
    outer_->check();
    return;
  }
  if (abandoned_.load(std::memory_order_relaxed)) throw Abandoned();
  if (context_.stop.stop_requested()) fail(ErrorCode::cancelled, "the caller asked to stop");
  if (!context_.progress || std::this_thread::get_id() != owner_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_report_) return;
  const bool first_check = next_report_.time_since_epoch().count() == 0;
  next_report_ = now + kReportInterval;
  if (!first_check) context_.progress({stage_, std::min(done_.load(), total_), total_});
}

}  // namespace nearmost
