#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "base/job.h"
#include "base/memory.h"
#include "io/input.h"

namespace nearmost {

enum class Placement : std::uint8_t {
  mapped,    // used where it lies, if the input is addressable
  resident,  // moved to huge pages by preload(), for data that is read at random
};

// One array of bytes in a container file. Each block is checked against its checksum when it is
// first needed, so opening costs nothing and damage never reaches an answer. Safe for concurrent
// use.
class Section {
 public:
  // The usual block, and the largest. A section that is read in small pieces may have a smaller
  // power of two, but need() loads this much at a time all the same.
  static constexpr std::size_t kBlockBytes = std::size_t{16} << 10;
  static constexpr std::size_t kSmallBlockBytes = 512;

  // Bytes that were made in memory, and need no checking.
  explicit Section(SharedBytes bytes);
  Section(std::shared_ptr<const Input> input, Extent extent, Placement placement,
          std::size_t block_bytes = kBlockBytes);

  // The checksums follow the data, one for each block, seeded with the block's file offset.
  static std::uint64_t checksum_bytes(std::uint64_t size, std::size_t block_bytes = kBlockBytes) {
    return ceil_div(size, block_bytes) * sizeof(std::uint64_t);
  }

  std::size_t size() const { return extent_.size; }
  bool complete() const { return blocks_left_.load(std::memory_order_acquire) == 0; }
  // Only bytes that have been asked for with need() may be read through this. preload() may
  // change it, and the old place then stays good.
  const std::byte* data() const { return data_.load(std::memory_order_acquire); }

  const std::byte* need(std::size_t offset, std::size_t size) const {
    if (!complete()) load(offset, size);
    return data() + offset;
  }
  std::span<const std::byte> need_all() const { return {need(0, size()), size()}; }
  void preload(Job& job) const;

  // Reading without keeping, for callers that hold the bytes under a budget of their own:
  // plan() appends the extents to fetch, if any, and accept() takes them off the front again. What
  // it returns holds on to none of them.
  void plan(Extent wanted, std::vector<Extent>& extents) const;
  SharedBytes accept(Extent wanted, std::span<const SharedBytes>& fetched) const;
  // Both steps for all the bytes, in order.
  void stream(FunctionRef<void(std::span<const std::byte>)> take, Job& job) const;
  bool is_addressable() const { return !input_ || input_->in_place(); }

 private:
  void load(std::size_t offset, std::size_t size) const;
  void move_to_huge_pages(Job& job) const;
  void load_blocks(std::size_t first, std::size_t end) const;
  // These extents count from the section's start.
  Extent blocks_around(Extent wanted) const;
  std::span<const std::byte> checked(Extent wanted, std::span<const SharedBytes>& fetched) const;
  void check_blocks(std::uint64_t start, std::span<const std::byte> data,
                    std::span<const std::byte> checksums) const;
  // Where the checksums of whole blocks lie in the file.
  Extent checksums_of(Extent blocks) const;

  std::shared_ptr<const Input> input_;
  Extent extent_;
  std::size_t block_bytes_ = kBlockBytes;
  SharedBytes memory_;
  std::byte* copy_ = nullptr;  // memory_, where it is ours to fill
  mutable std::atomic<const std::byte*> data_ = nullptr;
  // Until then it is used in place, which spares the first query the clearing of huge pages.
  bool moves_on_preload_ = false;
  mutable Buffer moved_;
  mutable std::atomic<bool> was_gathered_ = false;
  Buffer checked_;  // one flag for each kBlockBytes
  mutable std::atomic<std::size_t> blocks_left_ = 0;
  mutable std::mutex loading_;
};

}  // namespace nearmost
