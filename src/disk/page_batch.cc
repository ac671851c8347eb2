#include "disk/page_batch.h"

namespace nearmost {

bool PageBatch::add(const PagedRecords& records, std::uint32_t page) {
  const PageSource& source = records.source();
  const auto [offset, size] = records.extent_of(page);
  Entry& entry = entries_.emplace_back(Entry{&records, page, nullptr});
  bytes_ += size;
  if (source.input->in_place()) {
    entry.bytes = source.input->reader().view().data() + offset;
    if (source.is_mapped_file) ask_for_pages({entry.bytes, size});
    return true;
  }
  entry.cached = source.cache->find(records.cache_key(page), size);
  if (entry.cached) entry.bytes = entry.cached->data();
  return !entry.cached;
}

void PageBatch::start() {
  if (empty() || entries_.front().records->source().input->in_place()) return;
  if (room_.size() < bytes_ + kSectorBytes) room_ = Buffer(2 * bytes_ + kSectorBytes);
  const auto address = reinterpret_cast<std::uintptr_t>(room_.data());
  std::byte* next = room_.data() + (round_up(address, kSectorBytes) - address);
  for (Entry& entry : entries_) {
    if (entry.cached) continue;
    const auto [offset, size] = entry.records->extent_of(entry.page);
    ranges_.push_back({offset, {next, size}});
    entry.bytes = std::exchange(next, next + size);
  }
  if (const auto& file = entries_.front().records->source().file) ring_.start(*file, ranges_);
}

void PageBatch::finish() {
  if (empty()) return;
  const PageSource& source = entries_.front().records->source();
  if (source.file) {
    ring_.finish();
  } else if (!ranges_.empty()) {
    source.input->read(ranges_);
  }
  for (const auto& [records, page, cached, bytes] : entries_) {
    if (cached) continue;
    records->check(page, bytes);
    if (source.cache) {
      source.cache->keep(records->cache_key(page), {bytes, records->layout().page_bytes()});
    }
  }
}

void PageBatch::clear() noexcept {
  ring_.abandon();
  entries_.clear();
  ranges_.clear();
  bytes_ = 0;
}

}  // namespace nearmost
