#include "paimon/list_parts.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "paimon/list_ids.h"

namespace nearmost::paimon {

ListParts::ListParts(std::shared_ptr<const Input> input, const Shape& shape, Body body)
    : input_(std::move(input)),
      shape_(shape),
      table_(std::move(body.table)),
      layout_(body.layout),
      file_size_(body.file_size),
      // A quarter of a call gives threads parts to share. Coded lists come in blocks of 32 rows.
      rows_per_part_(round_up(ceil_div(kMostBytesPerRead / 4, layout_.row_bytes + kMostBytesPerId),
                              layout_.row_bytes < (1 << 20) ? 32 : 1)) {}

std::size_t ListParts::parts_in(std::size_t list) const {
  if (table_[list].rows == 0) return 0;
  return is_streamed(list) ? ceil_div(table_[list].rows, rows_per_part_) : 1;
}

PartSize ListParts::size_of(PartId part) const {
  const std::uint64_t all = table_[part.list].rows;
  if (!is_streamed(part.list)) return {all, layout_.size(table_[part.list])};
  const std::uint64_t rows = std::min(rows_per_part_, all - part.index * rows_per_part_);
  return {rows, rows * layout_.row_bytes + table_[part.list].id_bytes * rows / all};
}

// Reads through the ids once, a part at a time, and remembers only where each part's begin.
const std::vector<ListParts::Cut>& ListParts::cuts_of(std::size_t list) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = cuts_.find(list); known != cuts_.end()) return known->second;
  }
  const std::uint64_t start = layout_.ids_at(table_[list]);
  const std::uint64_t end = start + table_[list].id_bytes;
  const SharedBytes prefix = input_->fetch(Extent{layout_.prefix_at(table_[list]), kIdPrefixBytes});
  std::vector<Cut> cuts{{start, read_id_prefix(*input_, prefix.bytes, table_[list])}};
  std::vector<std::int64_t> ids;
  for (std::uint32_t index = 0; index < parts_in(list); ++index) {
    const Cut from = cuts.back();
    ids.resize(size_of({static_cast<std::uint32_t>(list), index}).rows);
    const SharedBytes bytes = input_->fetch(
        Extent{from.offset, std::min(end - from.offset, ids.size() * kMostBytesPerId)});
    const std::size_t used = decode_ids(*input_, bytes.bytes, from.previous, ids);
    cuts.push_back({from.offset + used, ids.back()});
  }
  if (cuts.back().offset != end) input_->damaged("list {} has bytes after its last id", list);
  const std::scoped_lock lock(mutex_);
  return cuts_.try_emplace(list, std::move(cuts)).first->second;
}

void ListParts::locate_rows(const ListEntry& entry, std::size_t first, std::size_t count,
                            std::vector<Extent>& extents) const {
  extents.push_back(
      {layout_.rows_at(entry) + first * layout_.row_bytes, count * layout_.row_bytes});
}

const Input* ListParts::plan(PartId part, std::vector<Extent>& extents) const {
  const ListEntry& whole = table_[part.list];
  if (is_streamed(part.list)) {
    const Cut* cut = &cuts_of(part.list)[part.index];
    extents.push_back({cut[0].offset, cut[1].offset - cut[0].offset});
    locate_rows(whole, part.index * rows_per_part_, size_of(part).rows, extents);
  } else {
    extents.push_back({static_cast<std::uint64_t>(whole.offset), layout_.size(whole)});
  }
  return input_.get();
}

std::vector<SharedBytes> ListParts::split(std::size_t list, const SharedBytes& payload,
                                          std::span<std::int64_t> ids) const {
  const ListEntry& whole = table_[list];
  const auto from = [&](std::uint64_t offset) {
    return payload.bytes.subspan(offset - whole.offset);
  };
  const auto id_bytes = from(layout_.ids_at(whole)).first(whole.id_bytes);
  const std::int64_t base = read_id_prefix(*input_, from(layout_.prefix_at(whole)), whole);
  if (decode_ids(*input_, id_bytes, base, ids) != id_bytes.size() && !tolerates_spare_id_bytes()) {
    input_->damaged("list {} has bytes after its last id", list);
  }
  std::vector<Extent> extents;
  locate_rows(whole, 0, ids.size(), extents);
  std::vector<SharedBytes> pieces;
  pieces.reserve(extents.size());
  for (const Extent& extent : extents) {
    pieces.push_back(payload.slice(extent.offset - whole.offset, extent.size));
  }
  return pieces;
}

std::shared_ptr<const Part> ListParts::load(PartId part,
                                            std::span<const SharedBytes> fetched) const {
  std::vector<std::int64_t> ids(size_of(part).rows);
  std::vector<SharedBytes> pieces(fetched.begin() + 1, fetched.end());
  if (is_streamed(part.list)) {
    decode_ids(*input_, fetched.front().bytes, cuts_of(part.list)[part.index].previous, ids);
  } else {
    pieces = split(part.list, fetched.front(), ids);
  }
  RowRun run{.scorer = {}, .rows = {}, .ids = SharedBytes::of(std::move(ids))};
  run.memory_bytes = run.ids.bytes.size();
  return translate(part.list, std::move(run), pieces);
}

IvfFile file_of(std::string type, std::vector<float> centroids,
                std::shared_ptr<const ListParts> lists) {
  return {.type = std::move(type),
          .input = lists->input_,
          .shape = lists->shape_,
          .size = lists->file_size_,
          .centroids = std::move(centroids),
          .lists = std::move(lists)};
}

}  // namespace nearmost::paimon
