#include "io/section.h"

#include <algorithm>
#include <array>

#include "io/checksum.h"

namespace nearmost {
namespace {

constexpr std::size_t kStepBytes = std::size_t{4} << 20;

}  // namespace

Section::Section(SharedBytes bytes) : extent_{0, bytes.bytes.size()}, memory_(std::move(bytes)) {}

Section::Section(std::shared_ptr<const Input> input, Extent extent, Placement placement)
    : input_(std::move(input)),
      extent_(extent),
      checked_(ceil_div(extent.size, kBlockBytes)),
      blocks_left_(checked_.size()) {
  if (placement == Placement::mapped && input_->in_place()) {
    memory_ = input_->fetch(extent);
  } else {
    Buffer buffer(extent.size, placement == Placement::resident ? Fill::dense : Fill::sparse);
    copy_ = buffer.data();
    memory_ = SharedBytes::of(std::move(buffer));
  }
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
  const Extent blocks = data_of(first, end);
  const Extent sums = checksums_of(first, end);
  std::vector<std::byte> checksums(sums.size);
  std::vector<ReadRange> ranges{{sums.offset, checksums}};
  if (copy_ != nullptr)
    ranges.push_back({blocks.offset, {copy_ + first * kBlockBytes, blocks.size}});
  input_->read(ranges);
  check_blocks(first, {data() + first * kBlockBytes, blocks.size}, checksums);
  for (std::size_t block = first; block < end; ++block) {
    if (std::atomic_ref(checked_.as<std::uint8_t>()[block]).exchange(1) == 0) --blocks_left_;
  }
}

void Section::preload(Job& job) const {
  if (complete()) return;
  job.for_ranges(size(), kStepBytes, [&](std::size_t begin, std::size_t end, std::size_t) {
    load(begin, end - begin);
  });
}

void Section::plan(Extent wanted, std::vector<Extent>& extents) const {
  if (is_addressable()) return;
  const std::size_t first = wanted.offset / kBlockBytes;
  const std::size_t end = ceil_div(wanted.offset + wanted.size, kBlockBytes);
  extents.push_back(data_of(first, end));
  extents.push_back(checksums_of(first, end));
}

SharedBytes Section::accept(Extent wanted, std::span<const SharedBytes>& fetched) const {
  if (is_addressable()) return {{need(wanted.offset, wanted.size), wanted.size}, memory_.owner};
  const SharedBytes& blocks = fetched[0];
  check_blocks(wanted.offset / kBlockBytes, blocks.bytes, fetched[1].bytes);
  fetched = fetched.subspan(2);
  return blocks.slice(wanted.offset % kBlockBytes, wanted.size);
}

void Section::stream(FunctionRef<void(std::span<const std::byte>)> take, Job& job) const {
  for (std::size_t offset = 0; offset < size(); offset += kStepBytes) {
    job.check();
    const Extent wanted{offset, std::min(kStepBytes, size() - offset)};
    std::vector<Extent> extents;
    plan(wanted, extents);
    const Fetched fetched = extents.empty() ? Fetched{} : input_->fetch(extents);
    std::span<const SharedBytes> pieces = fetched.extents;
    take(accept(wanted, pieces).bytes);
  }
}

Extent Section::data_of(std::size_t first_block, std::size_t end_block) const {
  const std::size_t begin = first_block * kBlockBytes;
  return {extent_.offset + begin, std::min(end_block * kBlockBytes, size()) - begin};
}

Extent Section::checksums_of(std::size_t first_block, std::size_t end_block) const {
  return {extent_.offset + size() + first_block * sizeof(std::uint64_t),
          (end_block - first_block) * sizeof(std::uint64_t)};
}

void Section::check_blocks(std::size_t first, std::span<const std::byte> data,
                           std::span<const std::byte> checksums) const {
  for (std::size_t i = 0; i * kBlockBytes < data.size(); ++i) {
    const Extent block = data_of(first + i, first + i + 1);
    if (checksum(data.subspan(i * kBlockBytes, block.size), block.offset) !=
        nearmost::load<std::uint64_t>(&checksums[i * sizeof(std::uint64_t)])) {
      input_->damaged("the {} bytes at offset {} fail their checksum", block.size, block.offset);
    }
  }
}

}  // namespace nearmost
