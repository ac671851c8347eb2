#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace nearmost {

struct ReadRange {
  std::uint64_t offset = 0;
  std::span<std::byte> buffer;
};

// An unchanging sequence of bytes. Concurrent searches call it from several threads.
class RangeReader {
 public:
  virtual ~RangeReader() = default;

  // Fills every buffer completely, in any order, or throws. A call asks for at most 64 MiB.
  virtual void read(std::span<const ReadRange> ranges) const = 0;
  // The length, where it is known.
  virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
  // The most ranges that one call may hold; 0 means no limit.
  virtual std::size_t max_ranges() const { return 0; }
  // All the bytes, where they are addressable. They are then used in place.
  virtual std::span<const std::byte> view() const { return {}; }
  // What error messages call this input.
  virtual std::string name() const { return "the input"; }
};

// Reads `bytes` in place. They must outlive the reader, which `owner` can see to.
std::shared_ptr<RangeReader> memory_reader(std::span<const std::byte> bytes,
                                           std::shared_ptr<const void> owner = nullptr);
// Reads a file by positional reads.
std::shared_ptr<RangeReader> file_reader(const std::filesystem::path& path);
// Reads a file through a read-only memory map.
std::shared_ptr<RangeReader> mapped_reader(const std::filesystem::path& path);

// Takes a file's bytes in order, on the calling thread.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void write(std::span<const std::byte> bytes) = 0;
};

}  // namespace nearmost
