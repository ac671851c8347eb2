#include "filter/evaluate.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "filter/scalars.h"
#include "filter/text.h"

namespace nearmost {
namespace {

using Kind = Predicate::Kind;

// Marking a row from the index is about this much cheaper than testing it.
constexpr std::size_t kEntriesPerTest = 4;

template <class Range, class Key>
bool in_any(const std::vector<Range>& ranges, const Key& key) {
  const auto first = std::ranges::partition_point(
      ranges, [&](const Range& range) { return range.ends_before(key); });
  return first != ranges.end() && !first->starts_after(key);
}

bool scalar_matches(const Predicate& test, Type type, std::string_view scalar) {
  return is_text(type) ? in_any(test.texts, scalar)
                       : in_any(test.numbers, ordinal_of(type, scalar));
}

bool cell_matches(const Predicate& test, const Field& field, std::string_view cell) {
  if (test.kind == Kind::like) return matches_like(cell, test.pattern);
  if (test.kind == Kind::length_in_ranges) return in_any(test.numbers, length_ordinal(cell));
  if (!field.array) return scalar_matches(test, field.type, cell);
  const std::size_t width = scalar_width(field.type);
  for (std::size_t offset = kArrayHeader; offset < cell.size();) {
    if (scalar_matches(test, field.type, next_element(cell, width, offset))) return true;
  }
  return false;
}

void scan(const Predicate& test, const FilterColumn& column, Bits& rows) {
  const Field& field = column.field;
  if (field.array || test.numbers.size() != 1) {
    rows.keep_if([&](std::size_t row) { return cell_matches(test, field, column.cells[row]); });
    return;
  }
  // The commonest test needs no branch.
  const std::uint64_t least = test.numbers[0].least;
  const std::uint64_t extent = test.numbers[0].most - least;
  const char* numbers = column.cells.fixed(0, column.cells.size());
  with_number_type(field.type, [&]<class T>(T) {
    rows.keep_if([=](std::size_t row) {
      return ordinal_of(number_at<T>(numbers + row * sizeof(T))) - least <= extent;
    });
  });
}

// A column's marks of presence are its index for NULL tests, and are read eight at a time.
void keep_by_presence(const Cells& cells, bool wanted, Bits& rows) {
  if (cells.values() == 0 || !cells.has_nulls()) {
    if ((cells.values() != 0) != wanted) std::ranges::fill(rows.words, 0);
    return;
  }
  // Multiplying by this gathers the low bits of eight bytes in the top byte.
  constexpr std::uint64_t kGather = 0x0102040810204080;
  const std::span<const std::byte> marks = whole(cells.parts().front());
  for (std::size_t word = 0; word < rows.words.size(); ++word) {
    std::array<std::uint64_t, 8> eights{};
    const auto left = marks.subspan(std::min(64 * word, marks.size()));
    std::memcpy(eights.data(), left.data(), std::min(left.size(), sizeof eights));
    std::uint64_t present = 0;
    for (std::size_t i = 0; i < 8; ++i) present |= (eights[i] * kGather >> 56) << (8 * i);
    rows.words[word] &= wanted ? present : ~present;
  }
}

class Evaluator {
 public:
  Evaluator(FunctionRef<FilterColumn(std::size_t)> columns, FilterStats& stats)
      : columns_(columns), stats_(stats) {}

  void keep(const Predicate& predicate, Bits& rows) {
    if (std::ranges::all_of(rows.words, [](std::uint64_t word) { return word == 0; })) return;
    if (predicate.kind == Kind::all_of) {
      for_children(predicate, [&](const Predicate& child) { keep(child, rows); });
    } else if (predicate.kind == Kind::any_of) {
      Bits undecided = rows;
      for_children(predicate, [&](const Predicate& child) {
        Bits passed = undecided;
        keep(child, passed);
        undecided.subtract(passed);
      });
      rows.subtract(undecided);
    } else {
      keep_passing(predicate, rows);
    }
  }

 private:
  bool is_indexed(const Predicate& predicate) const {
    const auto indexed = [this](const Predicate& child) { return is_indexed(child); };
    if (predicate.kind == Kind::all_of) return std::ranges::any_of(predicate.children, indexed);
    if (predicate.kind == Kind::any_of) return std::ranges::all_of(predicate.children, indexed);
    return predicate.kind != Kind::like && columns_(predicate.column).inverted != nullptr;
  }

  // The indexed ones go first, and leave the scans less to do.
  void for_children(const Predicate& predicate, FunctionRef<void(const Predicate&)> visit) const {
    std::vector<const Predicate*> later;
    for (const Predicate& child : predicate.children) {
      is_indexed(child) ? visit(child) : later.push_back(&child);
    }
    for (const Predicate* child : later) visit(*child);
  }

  void keep_passing(const Predicate& test, Bits& rows) {
    const FilterColumn column = columns_(test.column);
    const bool wants_null = test.kind == Kind::has_value && test.negated;
    if (wants_null || column.cells.has_nulls()) keep_by_presence(column.cells, !wants_null, rows);
    if (test.kind == Kind::has_value)
      ++(is_indexed(test) ? stats_.indexed_tests : stats_.scanned_tests);
    if (test.kind == Kind::has_value || column.cells.values() == 0) return;

    std::optional<Bits> matches;
    if (is_indexed(test)) {
      matches = column.inverted->rows_in(test, column.field, column.cells,
                                         kEntriesPerTest * rows.count());
    }
    ++(matches ? stats_.indexed_tests : stats_.scanned_tests);
    if (!matches) scan(test, column, matches.emplace(rows));
    test.negated ? rows.subtract(*matches) : rows.intersect(*matches);
  }

  FunctionRef<FilterColumn(std::size_t)> columns_;
  FilterStats& stats_;
};

}  // namespace

void keep_matches(const Predicate& predicate, FunctionRef<FilterColumn(std::size_t)> columns,
                  Bits& rows, FilterStats& stats) {
  Evaluator(columns, stats).keep(predicate, rows);
}

}  // namespace nearmost
