#include "filter/inverted.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "filter/scalars.h"

namespace nearmost {
namespace {

constexpr std::size_t kCheckpoints = 16;

[[noreturn]] void fail_on_mismatch() {
  fail(ErrorCode::data_loss, "a scalar index does not fit its column");
}

// Flips or adds the rows of these entries.
template <void (Bits::*kMark)(std::size_t)>
void mark_rows(const Column& order, std::size_t begin, std::size_t end, Bits& marked) {
  std::span<const SharedBytes> nothing_fetched;
  const std::byte* rows = order.accept(begin, end - begin, nothing_fetched).bytes.data();
  const std::size_t words = marked.words.size();
  for (std::size_t i = 0; i < end - begin; ++i) {
    const std::size_t row = load<std::uint32_t>(rows + 4 * i);
    if (row / 64 >= words) fail_on_mismatch();
    (marked.*kMark)(row);
  }
}

template <class Key>
Key key_of(Type type, std::string_view scalar) {
  if constexpr (std::is_same_v<Key, std::string_view>) {
    return scalar;
  } else {
    return ordinal_of(type, scalar);
  }
}

template <class Key>
std::pair<Column, Column> sorted_places(const Field& field, const Cells& cells, Job& job) {
  std::vector<std::tuple<Key, std::uint32_t, std::uint32_t>> entries;
  entries.reserve(cells.values());
  const std::size_t width = scalar_width(field.type);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells.is_null(row)) continue;
    const std::string_view cell = cells[row];
    if (!field.array) entries.emplace_back(key_of<Key>(field.type, cell), row, 0);
    for (std::size_t next = kArrayHeader; field.array && next < cell.size();) {
      const std::size_t offset = next;
      entries.emplace_back(key_of<Key>(field.type, next_element(cell, width, next)), row, offset);
    }
  }
  job.check();
  std::sort(entries.begin(), entries.end());
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> offsets;
  for (const auto& [key, row, offset] : entries) {
    rows.push_back(row);
    if (field.array) offsets.push_back(offset);
  }
  return {Column::of(std::move(rows)), Column::of(std::move(offsets))};
}

Column sorted_by_length(const Cells& cells) {
  std::vector<std::uint32_t> rows;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (!cells.is_null(row)) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, {}, [&](std::uint32_t row) { return array_length(cells[row]); });
  return Column::of(std::move(rows));
}

}  // namespace

Inverted::Inverted(const Field& field, const Cells& cells, Job& job) {
  std::tie(rows_, offsets_) = is_text(field.type)
                                  ? sorted_places<std::string_view>(field, cells, job)
                                  : sorted_places<std::uint64_t>(field, cells, job);
  if (field.array) by_length_ = sorted_by_length(cells);
}

Inverted::Inverted(const Container& container) {
  const std::uint64_t entries = container.number("entries", 0, INT64_MAX);
  rows_ = container.column("rows", entries, sizeof(std::uint32_t));
  if (!container.has("by_length")) return;
  offsets_ = container.column("offsets", entries, sizeof(std::uint32_t));
  by_length_ = container.column("by_length", container.number("arrays", 0, INT32_MAX),
                                sizeof(std::uint32_t));
}

void Inverted::save(ContainerContents& contents) const {
  contents.set("entries", rows_.size());
  if (by_length_.size() != 0) {
    contents.set("arrays", by_length_.size());
    contents.add("by_length", by_length_);
    contents.add("offsets", offsets_);
  }
  contents.add("rows", rows_);
}

std::optional<Bits> Inverted::rows_in(const Predicate& test, const Field& field, const Cells& cells,
                                      std::size_t most) const {
  const bool tests_length = test.kind == Predicate::Kind::length_in_ranges;
  if (field.array && offsets_.size() != rows_.size()) fail_on_mismatch();
  const Column& order = tests_length ? by_length_ : rows_;
  const auto key_at = [&]<class Key>(std::size_t entry, Key) -> Key {
    const std::string_view cell = cells[order.at<std::uint32_t>(entry)];
    if (!field.array) return key_of<Key>(field.type, cell);
    if constexpr (std::is_integral_v<Key>) {
      if (tests_length) return length_ordinal(cell);
    }
    std::size_t offset = offsets_.at<std::uint32_t>(entry);
    return key_of<Key>(field.type, next_element(cell, scalar_width(field.type), offset));
  };
  const auto first_not = [&](std::size_t from, const auto& holds) {
    std::size_t to = order.size();
    while (from < to) {
      const std::size_t middle = from + (to - from) / 2;
      holds(middle) ? from = middle + 1 : to = middle;
    }
    return from;
  };
  std::vector<std::pair<std::size_t, std::size_t>> runs;
  std::size_t entries = 0;
  const auto find_runs = [&](const auto& ranges, auto key) {
    for (const auto& range : ranges) {
      const std::size_t begin =
          first_not(0, [&](std::size_t entry) { return range.starts_after(key_at(entry, key)); });
      const std::size_t end = first_not(
          begin, [&](std::size_t entry) { return !range.ends_before(key_at(entry, key)); });
      runs.emplace_back(begin, end);
      entries += end - begin;
    }
  };
  find_runs(test.numbers, std::uint64_t{});
  find_runs(test.texts, std::string_view{});
  if (entries > most) return std::nullopt;

  Bits marked = Bits::none(cells.size());
  for (const auto& [begin, end] : runs) {
    // A scalar's row has one entry, so a run is the difference of two prefixes.
    if (!field.array && end - begin > order.size() / (kCheckpoints / 2)) {
      flip_prefix(begin, marked);
      flip_prefix(end, marked);
    } else {
      mark_rows<&Bits::add>(order, begin, end, marked);
    }
  }
  return marked;
}

void Inverted::flip_prefix(std::size_t end, Bits& rows) const {
  const auto entries_before = [this](std::size_t step) {
    return step * rows_.size() / kCheckpoints;
  };
  std::unique_lock lock(making_checkpoints_);
  if (checkpoints_.empty()) {
    std::vector<Bits> made(1, Bits::none(64 * rows.words.size()));
    for (std::size_t step = 0; step < kCheckpoints; ++step) {
      Bits longer = made.back();
      mark_rows<&Bits::add>(rows_, entries_before(step), entries_before(step + 1), longer);
      made.push_back(std::move(longer));
    }
    checkpoints_ = std::move(made);
  }
  lock.unlock();
  const std::size_t step = (end * kCheckpoints + rows_.size() / 2) / rows_.size();
  std::ranges::transform(rows.words, checkpoints_[step].words, rows.words.begin(), std::bit_xor());
  const std::size_t reached = entries_before(step);
  mark_rows<&Bits::flip>(rows_, std::min(reached, end), std::max(reached, end), rows);
}

}  // namespace nearmost
