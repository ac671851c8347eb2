#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "graph/node_scorer.h"
#include "io/checksum.h"
#include "io/container.h"

namespace nearmost {

// What tells one row from the others.
struct RowLabel {
  std::int64_t id = 0;
  std::uint32_t position = 0;
};

// A page is what one read fetches: a sector of whole records, or the sectors of one large record.
// A record is a vector, its links, its position and its id. A page ends with the number of its
// records and a checksum.
class PageLayout {
 public:
  PageLayout(std::size_t vector_bytes, std::size_t degree)
      : links_at_(round_up(vector_bytes, sizeof(Node))),
        degree_(degree),
        position_at_(links_at_ + degree * sizeof(Node)),
        record_bytes_(position_at_ + sizeof(std::uint32_t) + sizeof(std::int64_t)),
        page_bytes_(round_up(record_bytes_ + kTrailerBytes, kSectorBytes)),
        capacity_((page_bytes_ - kTrailerBytes) / record_bytes_) {}

  std::size_t degree() const { return degree_; }
  std::size_t page_bytes() const { return page_bytes_; }
  // The most records in a page.
  std::size_t capacity() const { return capacity_; }

  // A record starts with its vector. `index` may run on into the pages that follow.
  template <class Byte>
  Byte* record(Byte* page, std::size_t index) const {
    return page + index / capacity_ * page_bytes_ + index % capacity_ * record_bytes_;
  }

  // The bounds hold whatever wrote the page.
  std::size_t count_in(const std::byte* page) const {
    return std::min<std::size_t>(capacity_, load<std::uint32_t>(page + count_at()));
  }
  RowLabel label_of(const std::byte* record, std::size_t rows) const {
    return {load<std::int64_t>(record + position_at_ + sizeof(std::uint32_t)),
            std::min<std::uint32_t>(load<std::uint32_t>(record + position_at_), rows - 1)};
  }
  Node link_of(const std::byte* record, std::size_t index) const {
    return load<Node>(record + links_at_ + index * sizeof(Node));
  }

  void set_label(RowLabel label, std::byte* record) const {
    store(label.position, record + position_at_);
    store(label.id, record + position_at_ + sizeof(std::uint32_t));
  }
  void set_link(std::size_t index, Node target, std::byte* record) const {
    store(target, record + links_at_ + index * sizeof(Node));
  }

  // Zeroed pages with room for this many records.
  Buffer pages_for(std::size_t records) const {
    return Buffer(ceil_div(records, capacity_) * page_bytes_);
  }
  // Finishes those pages, given the number of the first.
  void seal(std::byte* page, std::size_t records, std::uint64_t number) const {
    for (std::size_t first = 0; first < records; first += capacity_, page += page_bytes_) {
      store(static_cast<std::uint32_t>(std::min(capacity_, records - first)), page + count_at());
      store(checksum({page, checksum_at()}, number++), page + checksum_at());
    }
  }
  bool is_intact(const std::byte* page, std::uint64_t number) const {
    return checksum({page, checksum_at()}, number) == load<std::uint64_t>(page + checksum_at());
  }

 private:
  static constexpr std::size_t kTrailerBytes = sizeof(std::uint32_t) + sizeof(std::uint64_t);

  std::size_t count_at() const { return page_bytes_ - kTrailerBytes; }
  std::size_t checksum_at() const { return page_bytes_ - sizeof(std::uint64_t); }

  std::size_t links_at_;
  std::size_t degree_;
  std::size_t position_at_;
  std::size_t record_bytes_;
  std::size_t page_bytes_;
  std::size_t capacity_;
};

}  // namespace nearmost
