#include "collection/lane.h"

#include <pthread.h>

#include <chrono>
#include <system_error>
#include <utility>

namespace nearmost {
namespace {

// A cause such as a full disk seldom goes away at once.
constexpr auto kPauseAfterFailure = std::chrono::seconds(5);

}  // namespace

void Lane::wake() {
  const std::scoped_lock lock(mutex_);
  if (is_stopped_ || (is_woken_ && thread_.joinable())) return;
  is_woken_ = true;
  changed_.notify_one();
  try {
    if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  } catch (const std::system_error& error) {
    failure_ = std::string("cannot start a thread: ") + error.what();
  }
}

void Lane::interrupt() {
  const std::scoped_lock lock(mutex_);
  current_run_.request_stop();
}

void Lane::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  current_run_.request_stop();
  changed_.notify_one();
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (thread.joinable()) thread.join();
}

std::string Lane::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

std::string Lane::run(std::stop_token stop) const {
  try {
    task_(std::move(stop));
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

void Lane::work() {
  pthread_setname_np(pthread_self(), "nearmost upkeep");
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return is_woken_ || is_stopped_; });
    if (is_stopped_) return;
    is_woken_ = false;
    current_run_ = {};
    const std::stop_token stop = current_run_.get_token();
    lock.unlock();
    std::string failure = run(stop);
    lock.lock();
    if (stop.stop_requested()) {
      is_woken_ = true;
      continue;
    }
    failure_ = std::move(failure);
    if (!failure_.empty())
      changed_.wait_for(lock, kPauseAfterFailure, [this] { return is_stopped_; });
  }
}

}  // namespace nearmost
