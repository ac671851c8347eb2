#include "collection/segment.h"

#include <algorithm>

#include "filter/evaluate.h"
#include "rank/id_filter.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostMemos = 8;

Bits matching_rows(const Segment& segment, const Layout& layout, const Predicate& predicate,
                   bool use_indexes, FilterStats& stats) {
  Bits rows = segment.live_rows();
  const auto column_at = [&](std::size_t column) {
    const IndexSlot* slot = segment.indexes[column].get();
    const bool is_usable = use_indexes && slot != nullptr && slot->usable_rows() != 0;
    return FilterColumn{layout[column], (*segment.table)[column],
                        is_usable ? &*slot->inverted : nullptr};
  };
  keep_matches(predicate, column_at, rows, stats);
  return rows;
}

void mark_damaged_inverts(const Segment& segment) {
  const Context context{.threads = 1};
  Job job(context);
  for (const auto& slot : segment.indexes) {
    try {
      if (slot && slot->inverted_file) slot->inverted_file->verify(job);
    } catch (const Error&) {
      slot->is_damaged = true;
    }
  }
}

}  // namespace

Selection::Selection(Bits chosen)
    : rows(std::move(chosen)),
      filter(Filter::of_bits(rows.words)),
      count(filter.get()->count().value_or(0)) {}

std::shared_ptr<const void> Memo::get(const std::string& key,
                                      FunctionRef<std::shared_ptr<const void>()> derive) const {
  std::unique_lock lock(mutex_);
  for (auto entry = newest_first_.begin(); entry != newest_first_.end(); ++entry) {
    if (entry->first != key) continue;
    std::rotate(newest_first_.begin(), entry, entry + 1);
    return newest_first_.front().second;
  }
  lock.unlock();
  std::shared_ptr<const void> value = derive();
  lock.lock();
  if (newest_first_.size() == kMostMemos) newest_first_.pop_back();
  newest_first_.emplace(newest_first_.begin(), key, value);
  return value;
}

Bits Segment::live_rows() const {
  Bits live = Bits::all(rows());
  live.subtract(*dead);
  return live;
}

void Segment::add_slots(const Layout& layout) {
  while (indexes.size() < layout.size()) {
    indexes.push_back(layout.is_indexed(indexes.size()) ? std::make_shared<IndexSlot>() : nullptr);
  }
}

bool Segment::lacks_index(std::size_t column) const {
  const auto& slot = indexes[column];
  return slot && (!slot->is_whole || slot->is_damaged) && (*table)[column].values() != 0;
}

std::shared_ptr<const Selection> Segment::select(const Layout& layout, const BoundFilter& filter,
                                                 FilterStats& stats) const {
  bool was_cached = !filter.identity.empty();
  auto selection = selections.get(filter.identity, [&] {
    was_cached = false;
    try {
      return std::make_shared<Selection>(
          matching_rows(*this, layout, filter.predicate, true, stats));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::data_loss) throw;
      mark_damaged_inverts(*this);
    }
    return std::make_shared<Selection>(
        matching_rows(*this, layout, filter.predicate, false, stats));
  });
  stats.cached_segments += was_cached ? 1 : 0;
  return std::static_pointer_cast<const Selection>(std::move(selection));
}

}  // namespace nearmost
