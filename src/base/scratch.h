#pragma once

#include <memory>

namespace nearmost {

// Borrows this thread's reusable T, so that warm calls allocate nothing. A call made from inside
// another, through a callback, gets a new one.
template <class T>
class Scratch {
 public:
  Scratch() : value_(spare() ? std::move(spare()) : std::make_unique<T>()) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (keep_) spare() = std::move(value_);
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

  // Frees it after this use, when it has grown too large to hold on to.
  void discard_after_use() { keep_ = false; }

 private:
  static std::unique_ptr<T>& spare() {
    thread_local std::unique_ptr<T> spare;
    return spare;
  }

  std::unique_ptr<T> value_;
  bool keep_ = true;
};

}  // namespace nearmost
