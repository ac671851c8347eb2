#include "ivf/list_spool.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "io/output.h"

namespace nearmost {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{4} << 20;
constexpr std::size_t kLeastBudget = std::size_t{1} << 20;
constexpr std::size_t kReadAheadBytes = std::size_t{128} << 10;
// A held row's id, list and sorted place, with room for their arrays to grow.
constexpr std::size_t kBookkeepingBytes = 32;
constexpr std::size_t kMostRowsPerRun = std::size_t{1} << 31;

// Reads one run's rows of one list, in order.
class RowCursor {
 public:
  RowCursor(const File& file, std::uint64_t offset, std::size_t rows, std::size_t dimension)
      : file_(&file), offset_(offset), unread_(rows), dimension_(dimension) {}

  const float* next() {
    if (used_ == values_.size()) {
      const std::size_t rows = std::min(unread_, ceil_div(kReadAheadBytes, 4 * dimension_));
      values_.resize(rows * dimension_);
      file_->read_at(offset_, std::as_writable_bytes(std::span(values_)));
      offset_ += 4 * values_.size();
      unread_ -= rows;
      used_ = 0;
    }
    return &values_[std::exchange(used_, used_ + dimension_)];
  }

 private:
  const File* file_;
  std::uint64_t offset_;
  std::size_t unread_;
  std::size_t dimension_;
  std::vector<float> values_;
  std::size_t used_ = 0;
};

template <class T>
void reserve_more(std::vector<T>& values, std::size_t more) {
  if (values.size() + more > values.capacity()) {
    values.reserve(std::max(values.size() + more, 2 * values.size()));
  }
}

}  // namespace

ListSpool::ListSpool(std::size_t lists, std::size_t dimension, std::uint64_t budget)
    : list_count_(lists),
      dimension_(dimension),
      chunk_shift_(std::bit_width(ceil_div(kChunkBytes, row_bytes()) - 1)),
      // An eighth of the budget is left for merging and for the caller's buffers.
      most_held_(std::min(kMostRowsPerRun, std::max(budget, kLeastBudget) / 8 * 7 /
                                               (row_bytes() + kBookkeepingBytes))) {}

const float* ListSpool::row_of(const Batch& batch, std::size_t index) const {
  const std::size_t chunk = index >> chunk_shift_;
  return batch.chunks[chunk] + (index - (chunk << chunk_shift_)) * dimension_;
}

ListSpool::Batch ListSpool::view_of(Ids ids, std::span<const std::uint32_t> lists,
                                    Rows rows) const {
  if (ids.size() > kMostRowsPerRun) reject("one batch can hold at most {} rows", kMostRowsPerRun);
  Batch batch;
  batch.ids.assign(ids.begin(), ids.end());
  batch.lists.assign(lists.begin(), lists.end());
  for (std::size_t row = 0; row < ids.size(); row += std::size_t{1} << chunk_shift_) {
    batch.chunks.push_back(rows.row(row));
  }
  return batch;
}

void ListSpool::borrow(Ids ids, std::span<const std::uint32_t> lists, Rows rows) {
  held_ = view_of(ids, lists, rows);
}

void ListSpool::add(Ids ids, std::span<const std::uint32_t> lists, Rows rows, Job& job) {
  if (!held_.ids.empty() && held_.ids.size() + ids.size() > most_held_) {
    spill(held_, job);
    held_ = {};
  }
  if (ids.size() > most_held_) {
    Batch batch = view_of(ids, lists, rows);
    spill(batch, job);
  } else {
    hold(ids, lists, rows, job);
  }
}

void ListSpool::hold(Ids ids, std::span<const std::uint32_t> lists, Rows rows, Job& job) {
  const std::size_t first = held_.ids.size();
  reserve_more(held_.ids, ids.size());
  reserve_more(held_.lists, ids.size());
  while (held_.chunks.size() << chunk_shift_ < first + ids.size()) {
    held_.owned.emplace_back(row_bytes() << chunk_shift_);
    held_.chunks.push_back(held_.owned.back().as<float>().data());
  }
  job.for_ranges(ids.size(), std::size_t{1} << chunk_shift_,
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   for (std::size_t i = begin; i < end; ++i) {
                     const std::size_t chunk = (first + i) >> chunk_shift_;
                     const std::size_t place = first + i - (chunk << chunk_shift_);
                     std::copy_n(rows.row(i), dimension_,
                                 &held_.owned[chunk].as<float>()[place * dimension_]);
                   }
                 });
  held_.ids.insert(held_.ids.end(), ids.begin(), ids.end());
  held_.lists.insert(held_.lists.end(), lists.begin(), lists.end());
  held_.sorted.reset();
}

void ListSpool::sort(Batch& batch) const {
  if (batch.sorted) return;
  Buckets sorted(batch.lists, list_count_);
  if (!std::ranges::is_sorted(batch.ids)) {
    for (std::size_t list = 0; list < list_count_; ++list) {
      std::ranges::stable_sort(sorted[list], {}, [&](std::uint32_t row) { return batch.ids[row]; });
    }
  }
  batch.sorted = std::move(sorted);
}

void ListSpool::sort() { sort(held_); }

void ListSpool::spill(Batch& batch, Job& job) {
  sort(batch);
  const Buckets& sorted = batch.sorted.value();
  if (!file_) file_.emplace(File::temporary());
  Run run{.offset = spilled_rows_ * (sizeof(std::int64_t) + row_bytes()), .list_starts = {}};
  for (std::size_t list = 0; list <= list_count_; ++list) {
    run.list_starts.push_back(sorted.start_of(list));
  }
  FileSink sink(*file_, run.offset);
  Output out(sink, job);
  for (const std::uint32_t row : sorted.all()) out.write_value(batch.ids[row]);
  for (const std::uint32_t row : sorted.all()) {
    out.write(std::as_bytes(std::span(row_of(batch, row), dimension_)));
  }
  out.flush();
  runs_.push_back(std::move(run));
  spilled_rows_ += batch.ids.size();
}

std::vector<ListSpool::Entry> ListSpool::merge(std::size_t list) const {
  std::vector<Entry> entries;
  std::vector<std::int64_t> ids;
  for (std::uint32_t run = 0; run < runs_.size(); ++run) {
    const auto& [offset, starts] = runs_[run];
    ids.resize(starts[list + 1] - starts[list]);
    file_.value().read_at(offset + starts[list] * sizeof(std::int64_t),
                          std::as_writable_bytes(std::span(ids)));
    for (const std::int64_t id : ids) entries.push_back({id, run});
  }
  for (const std::uint32_t row : held_.sorted.value()[list]) {
    entries.push_back({held_.ids[row], static_cast<std::uint32_t>(runs_.size())});
  }
  if (!std::ranges::is_sorted(entries, {}, &Entry::id)) {
    std::ranges::stable_sort(entries, {}, &Entry::id);
  }
  return entries;
}

std::vector<std::int64_t> ListSpool::ids_of(std::size_t list) const {
  const std::vector<Entry> entries = merge(list);
  std::vector<std::int64_t> ids(entries.size());
  std::ranges::transform(entries, ids.begin(), &Entry::id);
  return ids;
}

void ListSpool::for_each_row(std::size_t list, FunctionRef<void(const float*)> visit) const {
  std::vector<RowCursor> cursors;
  cursors.reserve(runs_.size());
  for (const auto& [offset, starts] : runs_) {
    const std::uint64_t rows_offset = offset + starts.back() * sizeof(std::int64_t);
    cursors.emplace_back(file_.value(), rows_offset + starts[list] * row_bytes(),
                         starts[list + 1] - starts[list], dimension_);
  }
  std::span<const std::uint32_t> held = held_.sorted.value()[list];
  for (const Entry& entry : merge(list)) {
    if (entry.run < cursors.size()) {
      visit(cursors[entry.run].next());
      continue;
    }
    if (held.size() > 6) prefetch(row_of(held_, held[6]), std::min<std::size_t>(row_bytes(), 512));
    visit(row_of(held_, held.front()));
    held = held.subspan(1);
  }
}

}  // namespace nearmost
