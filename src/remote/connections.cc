#include "remote/connections.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <new>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace nearmost::remote {
namespace {

struct IdleHandles {
  std::mutex mutex;
  std::array<CURLM*, 32> handles{};
  std::size_t count = 0;
  std::atomic<int> borrowers = 0;
};

// Never destroyed. A child of fork abandons the parent's: to use or to close a TLS connection
// would break it for the parent.
IdleHandles*& idle_handles() {
  static IdleHandles* idle = [] {
    const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK) fail(ErrorCode::internal, "libcurl: {}", curl_easy_strerror(code));
    pthread_atfork(nullptr, nullptr, [] { idle_handles() = new IdleHandles; });
    return new IdleHandles;
  }();
  return idle;
}

void check(CURLMcode code) {
  if (code != CURLM_OK) fail(ErrorCode::internal, "libcurl: {}", curl_multi_strerror(code));
}

}  // namespace

Connections::Connections(std::size_t most) {
  IdleHandles& idle = *idle_handles();
  if (const std::scoped_lock lock(idle.mutex); idle.count != 0) multi_ = idle.handles[--idle.count];
  if (multi_ == nullptr) multi_ = curl_multi_init();
  if (multi_ == nullptr) throw std::bad_alloc();
  width_ = ceil_div(most, std::max(++idle.borrowers, 1));
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(width_));
}

Connections::~Connections() {
  IdleHandles& idle = *idle_handles();
  --idle.borrowers;
  if (const std::scoped_lock lock(idle.mutex); idle.count < idle.handles.size()) {
    idle.handles[idle.count++] = multi_;
    return;
  }
  curl_multi_cleanup(multi_);
}

void Connections::add(CURL* transfer) { check(curl_multi_add_handle(multi_, transfer)); }

void Connections::remove(CURL* transfer) { curl_multi_remove_handle(multi_, transfer); }

void Connections::advance(std::chrono::milliseconds patience,
                          FunctionRef<void(CURL*, CURLcode)> ended) {
  int count = 0;
  check(curl_multi_perform(multi_, &count));
  const CURLMsg* message = curl_multi_info_read(multi_, &count);
  if (message == nullptr) {
    check(curl_multi_poll(multi_, nullptr, 0, static_cast<int>(patience.count()), nullptr));
  }
  for (; message != nullptr; message = curl_multi_info_read(multi_, &count)) {
    ended(message->easy_handle, message->data.result);
  }
}

}  // namespace nearmost::remote
