#pragma once

#include <memory>
#include <span>

#include "io/file.h"
#include "nearmost/io.h"

namespace nearmost {

// Reads ranges of a file all at once, while the caller does something else. That takes io_uring:
// where the build or the kernel lacks it, finish() reads them one by one. One thread uses it at a
// time.
class Ring {
 public:
  Ring();
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  // The arguments and the buffers must last until finish() or abandon().
  void start(const File& file, std::span<const ReadRange> ranges);
  // Returns with every buffer full, or fails as File::read_at() does.
  void finish();
  // Waits until the kernel has let go of the buffers.
  void abandon() noexcept;

 private:
  class Queue;

  std::unique_ptr<Queue> queue_;
  const File* file_ = nullptr;
  std::span<const ReadRange> unfinished_;
};

}  // namespace nearmost
