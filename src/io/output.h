#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/job.h"
#include "base/memory.h"
#include "io/file.h"
#include "nearmost/io.h"

namespace nearmost {

// Gathers small writes into large ones, and lets the job be cancelled between them.
class Output {
 public:
  Output(Sink& sink, Job& job) : sink_(sink), job_(job) {}

  void write(std::span<const std::byte> bytes);

  template <class T>
  void write_value(const T& value) {
    write(std::as_bytes(std::span(&value, 1)));
  }

  template <class T>
  void write_array(const std::vector<T>& values) {
    write(std::as_bytes(std::span(values)));
  }

  void pad_to(std::uint64_t position);
  std::uint64_t position() const { return position_; }
  // Must be called last.
  void flush();

 private:
  Sink& sink_;
  Job& job_;
  std::vector<std::byte> pending_;
  std::uint64_t position_ = 0;
};

// Collects bytes in memory up to a budget, and past it in a temporary file.
class Spool final : public Sink {
 public:
  // `expected` bytes are reserved at once, which costs nothing until they are written.
  explicit Spool(std::uint64_t budget, std::uint64_t expected = 0);

  void write(std::span<const std::byte> bytes) override;
  std::uint64_t size() const { return size_; }
  // Forgets what was written after the first `size` bytes.
  void truncate(std::uint64_t size) { size_ = size; }
  // What has been written so far. Later writes leave it as it is.
  SharedBytes contents() const;
  const std::optional<File>& file() const { return file_; }
  // Some of it, copied to `room` if it is in the file. Unlike a map, that holds no memory after.
  std::span<const std::byte> read(std::uint64_t offset, std::size_t size, Buffer& room) const;

 private:
  std::uint64_t budget_;
  std::uint64_t size_ = 0;
  std::shared_ptr<Buffer> memory_;
  std::optional<File> file_;
};

// Passes on bytes that come from these whole maps of files, and unmaps their pages as it goes: they
// would count as the process's memory until the system ran short.
class UnmappingSink final : public Sink {
 public:
  UnmappingSink(Sink& sink, std::span<const SharedBytes> maps) : sink_(sink), maps_(maps) {}

  void write(std::span<const std::byte> bytes) override;

 private:
  Sink& sink_;
  std::span<const SharedBytes> maps_;
  std::size_t bytes_since_unmapping_ = 0;
};

}  // namespace nearmost
