#include "disk/paged_records.h"

namespace nearmost {

PagedRecords::PagedRecords(Scorer scorer, std::size_t degree,
                           std::shared_ptr<const NodeLists> lists)
    : scorer_(std::move(scorer)),
      layout_(scorer_.codec->row_bytes(), degree),
      lists_(std::move(lists)),
      first_pages_(lists_->starts_in_groups_of(layout_.capacity())) {}

void PagedRecords::open(const DiskFile& file, std::string_view section) {
  place(file.pages, file.container->extent_of(section, page_count(), layout_.page_bytes()).offset);
  stored_ = file.container->column(section, page_count(), layout_.page_bytes());
}

void PagedRecords::adopt(std::shared_ptr<const PageSource> source, const SharedBytes& all,
                         std::size_t offset) {
  place(std::move(source), offset);
  stored_ = {all.slice(offset, bytes()), layout_.page_bytes()};
}

void PagedRecords::place(std::shared_ptr<const PageSource> source, std::uint64_t offset) {
  source_ = std::move(source);
  offset_ = offset;
  if (source_->cache) first_key_ = source_->cache->reserve_keys(page_count());
}

void PagedRecords::check(std::size_t page, const std::byte* bytes) const {
  if (layout_.is_intact(bytes, page)) return;
  source_->input->damaged("the {} bytes at offset {} fail their checksum", layout_.page_bytes(),
                          extent_of(page).offset);
}

}  // namespace nearmost
