#include "io/section.h"

#include <algorithm>
#include <array>

#include "io/checksum.h"
#include "io/file.h"
#include "io/read_scope.h"

namespace nearmost {
namespace {

constexpr std::size_t kStepBytes = std::size_t{4} << 20;

}  // namespace

Section::Section(SharedBytes bytes)
    : extent_{0, bytes.bytes.size()}, memory_(std::move(bytes)), data_(memory_.bytes.data()) {}

Section::Section(std::shared_ptr<const Input> input, Extent extent, Placement placement,
                 std::size_t block_bytes)
    : input_(std::move(input)),
      extent_(extent),
      block_bytes_(block_bytes),
      checked_(ceil_div(extent.size, kBlockBytes)),
      blocks_left_(checked_.size()) {
  if (input_->in_place()) memory_ = input_->fetch(extent);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(memory_.bytes.data()) % kCacheLine == 0;
  if (input_->in_place() && (placement == Placement::mapped || is_aligned)) {
    moves_on_preload_ = placement == Placement::resident && extent.size != 0;
  } else {
    Buffer buffer(extent.size, placement == Placement::resident ? Fill::dense : Fill::sparse);
    copy_ = buffer.data();
    memory_ = SharedBytes::of(std::move(buffer));
  }
  data_ = memory_.bytes.data();
}

void Section::load(std::size_t offset, std::size_t size) const {
  const auto is_checked = [this](std::size_t block) {
    return std::atomic_ref(checked_.as<std::uint8_t>()[block]).load(std::memory_order_acquire) != 0;
  };
  const std::size_t end = ceil_div(offset + size, kBlockBytes);
  for (std::size_t block = offset / kBlockBytes; block < end; ++block) {
    if (is_checked(block)) continue;
    // Checking in place twice is harmless; writing a block while it is read is not.
    std::unique_lock lock(loading_, std::defer_lock);
    if (copy_ != nullptr) lock.lock();
    std::size_t run_end = block;
    while (run_end < end && !is_checked(run_end)) ++run_end;
    if (run_end > block) load_blocks(block, run_end);
  }
}

void Section::load_blocks(std::size_t first, std::size_t end) const {
  const std::size_t start = first * kBlockBytes;
  const Extent blocks{start, std::min(end * kBlockBytes, size()) - start};
  const Extent sums = checksums_of(blocks);
  std::vector<std::byte> checksums(sums.size);
  std::vector<ReadRange> ranges{{sums.offset, checksums}};
  if (copy_ != nullptr) ranges.push_back({extent_.offset + start, {copy_ + start, blocks.size}});
  input_->read(ranges);
  check_blocks(start, {data() + start, blocks.size}, checksums);
  for (std::size_t block = first; block < end; ++block) {
    if (std::atomic_ref(checked_.as<std::uint8_t>()[block]).exchange(1) == 0) --blocks_left_;
  }
}

void Section::preload(Job& job) const {
  if (moves_on_preload_ && data() == memory_.bytes.data()) move_to_huge_pages(job);
  if (!complete()) {
    job.for_ranges(size(), kStepBytes, [&](std::size_t begin, std::size_t end, std::size_t) {
      const ReadScope scope(job);
      load(begin, end - begin);
    });
  }
  const bool stays_mapped = input_ && copy_ == nullptr && !moves_on_preload_;
  if (!stays_mapped || was_gathered_.exchange(true)) return;
  // The huge page that lies across two steps is lost, so they are long.
  job.for_ranges(size(), 64 * kStepBytes, [&](std::size_t begin, std::size_t end, std::size_t) {
    gather_into_huge_pages(memory_.bytes.subspan(begin, end - begin));
  });
}

void Section::move_to_huge_pages(Job& job) const {
  const std::unique_lock lock(loading_, std::try_to_lock);
  // Meanwhile others go on reading it in place.
  if (!lock.owns_lock() || data() != memory_.bytes.data()) return;
  Buffer moved(size(), Fill::dense);
  job.for_ranges(size(), kStepBytes, [&](std::size_t begin, std::size_t end, std::size_t) {
    const ReadScope scope(job);
    std::copy_n(need(begin, end - begin), end - begin, moved.data() + begin);
  });
  moved_ = std::move(moved);
  data_.store(moved_.data(), std::memory_order_release);
}

void Section::plan(Extent wanted, std::vector<Extent>& extents) const {
  if (is_addressable()) return;
  const Extent blocks = blocks_around(wanted);
  extents.push_back({extent_.offset + blocks.offset, blocks.size});
  extents.push_back(checksums_of(blocks));
}

std::span<const std::byte> Section::checked(Extent wanted,
                                            std::span<const SharedBytes>& fetched) const {
  if (is_addressable()) {
    need(wanted.offset, wanted.size);
    return memory_.bytes.subspan(wanted.offset, wanted.size);
  }
  const std::uint64_t start = blocks_around(wanted).offset;
  const std::span<const std::byte> blocks = fetched[0].bytes;
  check_blocks(start, blocks, fetched[1].bytes);
  fetched = fetched.subspan(2);
  return blocks.subspan(wanted.offset - start, wanted.size);
}

SharedBytes Section::accept(Extent wanted, std::span<const SharedBytes>& fetched) const {
  const std::span<const std::byte> bytes = checked(wanted, fetched);
  if (is_addressable()) return {bytes, memory_.owner};
  Buffer copy(bytes.size());
  std::ranges::copy(bytes, copy.data());
  return SharedBytes::of(std::move(copy));
}

void Section::stream(FunctionRef<void(std::span<const std::byte>)> take, Job& job) const {
  const ReadScope scope(job);
  for (std::size_t offset = 0; offset < size(); offset += kStepBytes) {
    job.check();
    const Extent wanted{offset, std::min(kStepBytes, size() - offset)};
    std::vector<Extent> extents;
    plan(wanted, extents);
    const Fetched fetched = extents.empty() ? Fetched{} : input_->fetch(extents);
    std::span<const SharedBytes> pieces = fetched.extents;
    take(checked(wanted, pieces));
  }
}

Extent Section::blocks_around(Extent wanted) const {
  const std::uint64_t start = wanted.offset - wanted.offset % block_bytes_;
  return {start, std::min(round_up(wanted.offset + wanted.size, block_bytes_), size()) - start};
}

Extent Section::checksums_of(Extent blocks) const {
  return {extent_.offset + size() + checksum_bytes(blocks.offset, block_bytes_),
          checksum_bytes(blocks.size, block_bytes_)};
}

void Section::check_blocks(std::uint64_t start, std::span<const std::byte> data,
                           std::span<const std::byte> checksums) const {
  for (std::uint64_t offset = extent_.offset + start; !data.empty(); offset += block_bytes_) {
    const auto block = data.first(std::min(block_bytes_, data.size()));
    if (checksum(block, offset) != nearmost::load<std::uint64_t>(checksums.data())) {
      input_->damaged("the {} bytes at offset {} fail their checksum", block.size(), offset);
    }
    data = data.subspan(block.size());
    checksums = checksums.subspan(sizeof(std::uint64_t));
  }
}

}  // namespace nearmost
