#pragma once

#include <curl/curl.h>

#include <chrono>
#include <cstddef>

#include "base/function_ref.h"

namespace nearmost::remote {

// One thread's loan of a libcurl multi handle, with the connections that earlier borrowers left
// open. A forked child borrows none of its parent's.
class Connections {
 public:
  // Borrowers divide `most` between them, so that many threads don't use up the file descriptors.
  explicit Connections(std::size_t most);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  // Every transfer must have been removed.
  ~Connections();

  // How many transfers to run at once.
  std::size_t width() const { return width_; }
  void add(CURL* transfer);
  void remove(CURL* transfer);
  // Moves what bytes it can, and reports each transfer that has ended. If none has, it waits for
  // the network, at most this long.
  void advance(std::chrono::milliseconds patience, FunctionRef<void(CURL*, CURLcode)> ended);

 private:
  CURLM* multi_ = nullptr;
  std::size_t width_ = 0;
};

}  // namespace nearmost::remote
