#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "codec/scorer.h"
#include "disk/node_lists.h"
#include "disk/page_layout.h"
#include "disk/page_source.h"

namespace nearmost {

struct RecordPlace {
  std::uint32_t page = 0;
  std::uint32_t index = 0;  // within it
};

// A record for every node, in order. Each list starts on a new page. Immutable.
class PagedRecords {
 public:
  PagedRecords(Scorer scorer, std::size_t degree, std::shared_ptr<const NodeLists> lists);

  // One of these gives it its pages, before it is shared.
  void open(const DiskFile& file, std::string_view section);
  // `all` is the source's bytes, of which the pages start at `offset`.
  void adopt(std::shared_ptr<const PageSource> source, const SharedBytes& all, std::size_t offset);

  const Scorer& scorer() const { return scorer_; }
  const PageLayout& layout() const { return layout_; }
  const PageSource& source() const { return *source_; }
  const Column& stored() const { return stored_; }
  std::size_t rows() const { return lists_->rows(); }
  std::size_t page_count() const { return first_pages_.back(); }
  std::size_t bytes() const { return page_count() * layout_.page_bytes(); }
  std::uint32_t first_page(std::size_t list) const { return first_pages_[list]; }

  RecordPlace place_of(Node node) const {
    const std::uint32_t list = lists_->list_of_block(node / kBlockNodes);
    const std::uint32_t index = node - lists_->first_node(list);
    const auto capacity = static_cast<std::uint32_t>(layout_.capacity());
    return {first_pages_[list] + index / capacity, index % capacity};
  }
  Extent extent_of(std::size_t page, std::size_t count = 1) const {
    return {offset_ + page * layout_.page_bytes(), count * layout_.page_bytes()};
  }
  std::uint64_t cache_key(std::size_t page) const { return first_key_ + page; }

  // Fails with data_loss unless these are the bytes that were written for this page.
  void check(std::size_t page, const std::byte* bytes) const;

 private:
  void place(std::shared_ptr<const PageSource> source, std::uint64_t offset);

  Scorer scorer_;
  PageLayout layout_;
  std::shared_ptr<const NodeLists> lists_;
  std::vector<std::uint32_t> first_pages_;
  std::shared_ptr<const PageSource> source_;
  std::uint64_t offset_ = 0;
  std::uint64_t first_key_ = 0;
  Column stored_;
};

}  // namespace nearmost
