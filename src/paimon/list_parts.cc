#include "paimon/list_parts.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "paimon/list_ids.h"

namespace nearmost::paimon {

ListParts::ListParts(std::shared_ptr<const Input> input, std::vector<ListEntry> table,
                     std::size_t row_bytes)
    : input_(std::move(input)),
      table_(std::move(table)),
      row_bytes_(row_bytes),
      // A quarter of a call gives threads parts to share. Coded lists come in blocks of 32 rows.
      rows_per_part_(round_up(ceil_div(kMostBytesPerRead / 4, row_bytes + kMostBytesPerId),
                              row_bytes < (1 << 20) ? 32 : 1)) {}

std::uint64_t ListParts::whole_bytes(std::size_t list) const {
  return kIdPrefixBytes + table_[list].id_bytes + table_[list].rows * row_bytes_;
}

std::size_t ListParts::parts_in(std::size_t list) const {
  if (table_[list].rows == 0) return 0;
  return is_streamed(list) ? ceil_div(table_[list].rows, rows_per_part_) : 1;
}

PartSize ListParts::size_of(PartId part) const {
  const std::uint64_t all = table_[part.list].rows;
  if (!is_streamed(part.list)) return {all, whole_bytes(part.list)};
  const std::uint64_t rows = std::min(rows_per_part_, all - first_row(part));
  return {rows, rows * row_bytes_ + table_[part.list].id_bytes * rows / all};
}

// Reads through the ids once, a part at a time, and remembers only where each part's begin.
const std::vector<ListParts::Cut>& ListParts::cuts_of(std::size_t list, IdPlace place) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = cuts_.find(list); known != cuts_.end()) return known->second;
  }
  const std::uint64_t end = place.ids + table_[list].id_bytes;
  const SharedBytes prefix = input_->fetch(Extent{place.prefix, kIdPrefixBytes});
  std::vector<Cut> cuts{{place.ids, read_id_prefix(*input_, prefix.bytes, table_[list])}};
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

Extent ListParts::id_extent(PartId part, IdPlace place) const {
  const std::vector<Cut>& cuts = cuts_of(part.list, place);
  return {cuts[part.index].offset, cuts[part.index + 1].offset - cuts[part.index].offset};
}

std::vector<std::int64_t> ListParts::decode(PartId part, IdPlace place,
                                            std::span<const std::byte> bytes) const {
  std::vector<std::int64_t> ids(size_of(part).rows);
  decode_ids(*input_, bytes, cuts_of(part.list, place)[part.index].previous, ids);
  return ids;
}

}  // namespace nearmost::paimon
