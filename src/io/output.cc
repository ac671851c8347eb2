#include "io/output.h"

#include <algorithm>

namespace nearmost {
namespace {

// Small enough to stay in the cache between being gathered and being written.
constexpr std::size_t kGatheredBytes = std::size_t{256} << 10;
constexpr std::size_t kLargestWrite = std::size_t{4} << 20;

}  // namespace

void Output::write(std::span<const std::byte> bytes) {
  position_ += bytes.size();
  if (pending_.size() + bytes.size() > kGatheredBytes) flush();
  while (bytes.size() >= kGatheredBytes) {
    const auto piece = bytes.first(std::min(bytes.size(), kLargestWrite));
    job_.check();
    sink_.write(piece);
    bytes = bytes.subspan(piece.size());
  }
  pending_.insert(pending_.end(), bytes.begin(), bytes.end());
}

void Output::pad_to(std::uint64_t position) { write(std::vector<std::byte>(position - position_)); }

void Output::flush() {
  job_.check();
  if (!pending_.empty()) sink_.write(pending_);
  pending_.clear();
}

Spool::Spool(std::uint64_t budget, std::uint64_t expected)
    : budget_(expected > budget ? 0 : budget),
      memory_(std::make_shared<Buffer>(std::min(expected, budget_))) {}

void Spool::write(std::span<const std::byte> bytes) {
  const std::uint64_t end = size_ + bytes.size();
  if (!file_ && end > memory_->size()) {
    // Growing holds the old bytes twice for a moment.
    if (size_ + end > budget_) {
      File file = File::temporary();
      file.write_at(0, memory_->bytes().first(size_));
      file_.emplace(std::move(file));
      memory_.reset();
    } else {
      auto grown = std::make_shared<Buffer>(std::min(budget_, 2 * end));
      std::copy_n(memory_->data(), size_, grown->data());
      memory_ = std::move(grown);
    }
  }
  if (file_) {
    file_->write_at(size_, bytes);
  } else {
    std::ranges::copy(bytes, memory_->data() + size_);
  }
  size_ = end;
}

SharedBytes Spool::contents() const {
  return (file_ ? file_->map() : SharedBytes{memory_->bytes(), memory_}).slice(0, size_);
}

std::span<const std::byte> Spool::read(std::uint64_t offset, std::size_t size, Buffer& room) const {
  if (!file_) return memory_->bytes().subspan(offset, size);
  if (room.size() < size) room = Buffer(size);
  file_->read_at(offset, room.bytes().first(size));
  return room.bytes().first(size);
}

void UnmappingSink::write(std::span<const std::byte> bytes) {
  sink_.write(bytes);
  bytes_since_unmapping_ += bytes.size();
  if (bytes_since_unmapping_ < kLargestWrite) return;
  bytes_since_unmapping_ = 0;
  for (const SharedBytes& map : maps_) release_pages(map.bytes);
}

}  // namespace nearmost
