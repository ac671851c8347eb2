#include "store/id_table.h"

#include <algorithm>
#include <numeric>

namespace nearmost {

IdTable::IdTable(const Container& container, std::uint64_t count) : size_(count) {
  if (container.has("ids")) ids_ = container.column("ids", count, sizeof(std::int64_t));
}

IdTable IdTable::with_rows(Ids ids, std::size_t count) const {
  IdTable longer = *this;
  longer.size_ += count;
  auto position = static_cast<std::int64_t>(size_);
  if (is_identity() &&
      std::ranges::all_of(ids, [&](std::int64_t id) { return id == position++; })) {
    return longer;
  }
  const std::size_t stored = ids_.size();
  std::vector<std::int64_t> added(longer.size_ - stored);
  std::iota(added.begin(), added.end(), static_cast<std::int64_t>(stored));
  std::ranges::copy(ids, added.data() + (size_ - stored));
  longer.ids_ = is_identity() ? Column::of(std::move(added))
                              : ids_.with_rows(std::as_bytes(std::span(added)));
  return longer;
}

void IdTable::save(ContainerContents& contents) const {
  if (!is_identity()) contents.add("ids", ids_);
}

}  // namespace nearmost
