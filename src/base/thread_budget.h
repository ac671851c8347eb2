#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/function_ref.h"
#include "nearmost/context.h"

namespace nearmost {

// One limit on the threads of many calls and of background work together. It leaves a place for a
// caller's own thread, unless the limit is 1. Safe for concurrent use.
class ThreadBudget : public std::enable_shared_from_this<ThreadBudget> {
 public:
  // A limit of 0 restricts nothing. Must be owned by a shared_ptr.
  explicit ThreadBudget(std::size_t limit) : limit_(limit), free_(limit > 1 ? limit - 1 : 1) {}

  std::size_t limit() const { return limit_; }
  // A context that names its own threads is left as it is. The result must not outlive this.
  Context limited(Context context);
  // For a background thread: waits for a place and runs `work` in it, unless stopped first.
  void run_when_free(const std::stop_token& stop, FunctionRef<void()> work);

 private:
  bool try_take();
  void give_back();

  std::size_t limit_;
  std::mutex mutex_;
  std::condition_variable_any freed_;
  std::size_t free_;
  std::size_t waiting_ = 0;
};

}  // namespace nearmost
