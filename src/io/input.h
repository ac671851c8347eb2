#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fail.h"
#include "base/job.h"
#include "base/memory.h"
#include "nearmost/io.h"

namespace nearmost {

inline constexpr std::size_t kMostBytesPerRead = std::size_t{64} << 20;

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Fetched {
  std::vector<SharedBytes> extents;
  std::size_t rounds = 0;
};

// A RangeReader as a file format needs it: extents are checked before anything is allocated, and
// calls keep to the reader's limits. Safe for concurrent use.
class Input {
 public:
  explicit Input(std::shared_ptr<const RangeReader> reader);

  const RangeReader& reader() const { return *reader_; }
  const std::string& name() const { return name_; }
  std::optional<std::uint64_t> size() const { return size_; }
  // Whether fetched bytes are views of the reader's own memory.
  bool in_place() const { return !view_.empty(); }

  // Fails unless the extent can lie inside the input.
  void check(Extent extent) const;
  // Allocates all the extents at once, so the caller bounds their total.
  Fetched fetch(std::span<const Extent> extents) const;
  // For a size that the file merely claims: memory grows only as reads succeed.
  SharedBytes fetch(Extent extent) const;
  // Returns the number of calls it made.
  std::size_t read(std::span<const ReadRange> ranges) const;
  // Copies the first `size` bytes.
  void copy_to(Sink& sink, std::uint64_t size, Job& job) const;

  template <class... Args>
  [[noreturn]] void damaged(fmt::format_string<const Args&...> format, const Args&... args) const {
    fail(ErrorCode::data_loss, "{} is damaged: {}", name_,
         fmt::vformat(format, fmt::make_format_args(args...)));
  }

 private:
  std::shared_ptr<const RangeReader> reader_;
  std::string name_;
  std::optional<std::uint64_t> size_;
  std::span<const std::byte> view_;
  std::size_t max_ranges_;
};

}  // namespace nearmost
