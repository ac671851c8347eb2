#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "base/memory.h"
#include "nearmost/io.h"

namespace nearmost {

// An open file descriptor whose every failure is an Error that names the file.
class File {
 public:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;  // the device and the inode

  // `flags` are those of open(2).
  File(const std::filesystem::path& path, int flags);
  // Has no name, so it vanishes with the process. It lies in $TMPDIR, or else /var/tmp, since /tmp
  // is often held in memory.
  static File temporary();

  File duplicate() const;

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  std::uint64_t size() const;
  Identity identity() const;
  // Turns read-ahead off. Direct reads bypass the page cache, and must be of whole 4 KiB sectors
  // into buffers aligned alike.
  void prepare_for_scattered_reads(bool direct) const;

  // Fills the buffer; a file that ends first is data_loss.
  void read_at(std::uint64_t offset, std::span<std::byte> buffer) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void sync() const;
  // A read-only map of the whole file, which outlives this object.
  SharedBytes map() const;

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

// Starts reading these bytes of a mapped file, and none around them.
void ask_for_pages(std::span<const std::byte> mapped);
// Where the kernel can, this spares reads at random most of their address translations.
void gather_into_huge_pages(std::span<const std::byte> mapped);
// Takes a mapped file's pages out of the process's memory, until they are next read.
void release_pages(std::span<const std::byte> mapped);

// Writes to a file from an offset on, and keeps the disk busy meanwhile, so that a sync has little
// left to wait for.
class FileSink final : public Sink {
 public:
  FileSink(const File& file, std::uint64_t offset)
      : file_(file), written_(offset), submitted_(offset) {}

  void write(std::span<const std::byte> bytes) override;

 private:
  const File& file_;
  std::uint64_t written_;
  std::uint64_t submitted_;
};

}  // namespace nearmost
