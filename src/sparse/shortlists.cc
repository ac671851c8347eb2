#include "sparse/shortlists.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace nearmost {
namespace {

constexpr std::size_t kLongestList = 64;

constexpr std::uint64_t list_of(std::uint32_t coordinate, float value) {
  return std::uint64_t{coordinate} << 1 | std::bit_cast<std::uint32_t>(value) >> 31;
}

struct Entry {
  std::uint32_t coordinate = 0;
  float value = 0;
  std::uint32_t position = 0;

  std::uint64_t list() const { return list_of(coordinate, value); }
  // By list, and then by falling magnitude.
  std::uint64_t rank() const {
    return std::uint64_t{coordinate} << 32 | (std::bit_cast<std::uint32_t>(value) ^ INT32_MAX);
  }
  friend bool operator<(const Entry& a, const Entry& b) {
    return a.rank() != b.rank() ? a.rank() < b.rank() : a.position < b.position;
  }
};
static_assert(sizeof(Entry) == 12);

// Sorts the entries after the first `sorted` in among those, and cuts each list to its length.
void merge_in(std::vector<Entry>& entries, std::size_t sorted) {
  std::sort(entries.data() + sorted, entries.data() + entries.size());
  std::inplace_merge(entries.data(), entries.data() + sorted, entries.data() + entries.size());
  std::size_t kept = 0;
  for (const Entry entry : entries) {
    if (kept < kLongestList || entries[kept - kLongestList].list() != entry.list()) {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

}  // namespace

Shortlists::Shortlists(const Container& container)
    : entries_(container.column("sparse.shortlists",
                                container.number("sparse.shortlisted", 0, INT64_MAX),
                                sizeof(Entry))) {}

Shortlists Shortlists::with_rows(const StoredVectors& vectors, std::size_t first, Job& job) const {
  constexpr std::size_t kLeastBatch = 1 << 18;
  std::vector<Entry> entries(entries_.size());
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = entries_.at<Entry>(i);
  const VectorReader rows(vectors);
  for (std::uint32_t position = first; position < vectors.size();) {
    job.check();
    const std::size_t sorted = entries.size();
    for (; position < vectors.size() && entries.size() < 2 * sorted + kLeastBatch; ++position) {
      const StoredVector row = rows[position];
      for (std::size_t i = 0; i < row.size; ++i) {
        if (row.value(i) != 0) entries.push_back({row.coordinate(i), row.value(i), position});
      }
    }
    merge_in(entries, sorted);
  }
  entries.shrink_to_fit();
  Shortlists longer;
  longer.entries_ = Column::of(std::move(entries));
  return longer;
}

void Shortlists::save(ContainerContents& contents) const {
  contents.set("sparse.shortlisted", entries_.size());
  contents.add("sparse.shortlists", entries_);
}

void Shortlists::append_rows(SparseVector query, std::size_t most,
                             std::vector<std::uint32_t>& positions) const {
  const auto indexes =
      std::views::iota(std::int64_t{0}, static_cast<std::int64_t>(entries_.size()));
  for (std::size_t i = 0; i < query.size(); ++i) {
    const std::uint64_t list = list_of(query.coordinates[i], query.values[i]);
    const auto is_before = [&](std::size_t index) {
      return entries_.at<Entry>(index).list() < list;
    };
    const std::size_t begin = std::ranges::partition_point(indexes, is_before) - indexes.begin();
    for (std::size_t index = begin; index < std::min(begin + most, entries_.size()); ++index) {
      const auto entry = entries_.at<Entry>(index);
      if (entry.list() != list) break;
      positions.push_back(entry.position);
    }
  }
}

}  // namespace nearmost
