#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "disk/paged_records.h"
#include "io/ring.h"

namespace nearmost {

// Pages of one index that are fetched together. It keeps its buffers between uses.
class PageBatch {
 public:
  // Returns whether the page has to be read, which a cached one doesn't.
  bool add(const PagedRecords& records, std::uint32_t page);
  bool empty() const { return entries_.empty(); }
  std::size_t bytes() const { return bytes_; }

  void start();
  // Returns once every page is there and checked.
  void finish();
  // In the order added.
  const std::byte* page(std::size_t index) const { return entries_[index].bytes; }
  // May be called at any point.
  void clear() noexcept;

 private:
  struct Entry {
    const PagedRecords* records = nullptr;
    std::uint32_t page = 0;
    SectorCache::Page cached;
    const std::byte* bytes = nullptr;
  };

  std::vector<Entry> entries_;
  std::size_t bytes_ = 0;
  Buffer room_;
  std::vector<ReadRange> ranges_;
  Ring ring_;  // last, so that it waits for its reads while their buffers are there
};

}  // namespace nearmost
