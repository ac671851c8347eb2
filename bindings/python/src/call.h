#pragma once

#include <nanobind/nanobind.h>

#include <mutex>
#include <thread>

#include "base/fail.h"
#include "nearmost/context.h"

namespace nearmost::python {

namespace nb = nanobind;

// One call into the core: it runs without the GIL, ends on Ctrl-C and reports its progress.
class Call {
 public:
  // `progress` is a callable, False for silence, or None for a bar on a terminal.
  Call(nb::handle threads, nb::handle progress);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  template <class Body>
  decltype(auto) run(const Body& body) {
    const nb::gil_scoped_release release;
    return body(context_);
  }

 private:
  void report(const Progress& progress);

  Context context_;
  nb::handle progress_;
  nb::object bar_;
};

// Lets Python threads share an object that serves one thread at a time.
template <class T>
class Exclusive {
 public:
  explicit Exclusive(T value) : value_(std::move(value)) {}

  // Call it without the GIL, which the thread that it waits for may need.
  template <class Body>
  decltype(auto) use(const Body& body) {
    if (user_ == std::this_thread::get_id()) {
      fail(ErrorCode::failed_precondition, "an object cannot be used from inside its own callback");
    }
    const std::scoped_lock lock(mutex_);
    user_ = std::this_thread::get_id();
    const Leave leave{user_};
    return body(value_);
  }

 private:
  struct Leave {
    std::atomic<std::thread::id>& user;
    ~Leave() { user = std::thread::id(); }
  };

  T value_;
  std::mutex mutex_;
  std::atomic<std::thread::id> user_;
};

}  // namespace nearmost::python
