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
  explicit Connections(std::size_t most_kept);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  // Every transfer must have been removed.
  ~Connections();

  void add(CURL* transfer);
  void remove(CURL* transfer);
  // Moves what bytes it can, and reports each transfer that has ended. If none has, it waits for
  // the network, at most this long.
  void advance(std::chrono::milliseconds patience, FunctionRef<void(CURL*, CURLcode)> ended);

 private:
  CURLM* multi_;
};

}  // namespace nearmost::remote
