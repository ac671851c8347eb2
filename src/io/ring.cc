#include "io/ring.h"

#include <algorithm>
#include <bitset>
#include <utility>

#ifdef NEARMOST_URING
#include <liburing.h>
#include <unistd.h>

#include <cerrno>
#endif

namespace nearmost {
namespace {

constexpr std::size_t kDepth = 256;
using Filled = std::bitset<kDepth>;

std::span<const ReadRange> next_of(std::span<const ReadRange> ranges) {
  return ranges.first(std::min(kDepth, ranges.size()));
}

}  // namespace

#ifdef NEARMOST_URING

class Ring::Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { close(); }

  void submit(const File& file, std::span<const ReadRange> ranges) {
    if (!is_ready()) return;
    ranges_ = ranges;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      io_uring_sqe* entry = io_uring_get_sqe(&ring_);
      io_uring_prep_read(entry, file.descriptor(), ranges[i].buffer.data(), ranges[i].buffer.size(),
                         ranges[i].offset);
      entry->user_data = i;
    }
    in_flight_ = std::max(0, io_uring_submit(&ring_));
  }

  // Which of the submitted ranges were read whole.
  Filled wait() noexcept {
    Filled filled;
    const bool took_all = in_flight_ == ranges_.size();
    while (in_flight_ > 0) {
      io_uring_cqe* done = nullptr;
      if (io_uring_peek_cqe(&ring_, &done) != 0) {
        const int status = io_uring_wait_cqe_nr(&ring_, &done, in_flight_);
        if (status == 0 || status == -EINTR || status == -EAGAIN) continue;
        break;
      }
      filled[done->user_data] = std::cmp_equal(done->res, ranges_[done->user_data].buffer.size());
      io_uring_cqe_seen(&ring_, done);
      --in_flight_;
    }
    // Entries that the kernel turned down would go with the next submission.
    if (!took_all || std::exchange(in_flight_, 0) != 0) close();
    ranges_ = {};
    return filled;
  }

 private:
  // A forked child shares its parent's ring, so it must make its own.
  bool is_ready() {
    if (const pid_t process = getpid(); std::exchange(owner_, process) != process) {
      close();
      is_open_ = io_uring_queue_init(kDepth, &ring_, 0) == 0;
    }
    return is_open_;
  }

  void close() {
    if (std::exchange(is_open_, false)) io_uring_queue_exit(&ring_);
  }

  io_uring ring_{};
  pid_t owner_ = 0;
  bool is_open_ = false;
  std::span<const ReadRange> ranges_;
  std::size_t in_flight_ = 0;
};

#else

class Ring::Queue {
 public:
  void submit(const File& /*file*/, std::span<const ReadRange> /*ranges*/) {}
  Filled wait() noexcept { return {}; }
};

#endif

Ring::Ring() : queue_(std::make_unique<Queue>()) {}
Ring::~Ring() { abandon(); }

void Ring::start(const File& file, std::span<const ReadRange> ranges) {
  file_ = &file;
  unfinished_ = ranges;
  if (!ranges.empty()) queue_->submit(file, next_of(ranges));
}

void Ring::finish() {
  while (!unfinished_.empty()) {
    const Filled filled = queue_->wait();
    const std::span<const ReadRange> some = next_of(unfinished_);
    // Reading again completes a short read, and names the cause of a failed one.
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (!filled[i]) file_->read_at(some[i].offset, some[i].buffer);
    }
    start(*file_, unfinished_.subspan(some.size()));
  }
}

void Ring::abandon() noexcept {
  queue_->wait();
  unfinished_ = {};
}

}  // namespace nearmost
