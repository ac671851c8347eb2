#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace nearmost {

// A background thread that runs one task each time it is woken. It starts with the first wake.
class Lane {
 public:
  explicit Lane(std::function<void(std::stop_token)> task) : task_(std::move(task)) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { stop(); }

  void wake();
  // Cancels the run in progress, which will be made again.
  void interrupt();
  // Cancels it for good, and waits for the thread to end.
  void stop();
  // Why the last run failed; empty if it didn't.
  std::string failure() const;

 private:
  void work();
  std::string run(std::stop_token stop) const;

  std::function<void(std::stop_token)> task_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::stop_source current_run_;
  bool is_woken_ = false;
  bool is_stopped_ = false;
  std::string failure_;
  std::thread thread_;
};

}  // namespace nearmost
