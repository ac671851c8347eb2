#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>

namespace nearmost {
namespace {

class ThreadPool {
 public:
  void run(const std::function<void()>& task, std::size_t copies, std::size_t workers) {
    {
      const std::scoped_lock lock(mutex_);
      grow_to(std::max(copies, workers));
      if (workers_ == 0) return;
      queue_.insert(queue_.end(), copies, task);
      queued_ = queue_.size();
    }
    for (std::size_t i = 0; i < copies; ++i) wake_.notify_one();
  }

 private:
  void grow_to(std::size_t wanted) {
    try {
      for (; workers_ < wanted; ++workers_) std::thread([this] { work(); }).detach();
    } catch (const std::system_error&) {
      return;  // Callers do the work that finds no helper.
    }
  }

  [[noreturn]] void work() {
    pthread_setname_np(pthread_self(), "nearmost");
    for (;;) {
      spin_until([this] { return queued_ != 0; });
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return !queue_.empty(); });
      const std::function<void()> task = std::move(queue_.front());
      queue_.pop_front();
      queued_ = queue_.size();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
  std::atomic<std::size_t> queued_ = 0;
  std::size_t workers_ = 0;
};

// Never destroyed: its workers outlive static destructors, and a child of fork has neither the
// workers nor a usable mutex, so it abandons the parent's pool.
ThreadPool*& current_pool() {
  static ThreadPool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { current_pool() = new ThreadPool; });
    return new ThreadPool;
  }();
  return pool;
}

}  // namespace

void run_on_pool(const std::function<void()>& task, std::size_t copies, std::size_t workers) {
  current_pool()->run(task, copies, workers);
}

}  // namespace nearmost
