#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collection/table.h"
#include "filter/bits.h"
#include "filter/inverted.h"
#include "filter/predicate.h"
#include "nearmost/query.h"

namespace nearmost {

// The index of one column of one segment, shared by every state of that segment. Until a whole
// index replaces it, one that is kept only in memory may grow in it.
struct IndexSlot {
  bool is_whole = false;
  std::uint64_t file = 0;  // its number, or 0 if it is not saved
  std::uint64_t stamp = 0;
  // Read these only if `covered` is not 0.
  std::optional<Index> vectors;
  std::optional<Inverted> inverted;
  std::shared_ptr<const Container> inverted_file;

  // It holds the rows before this one, and perhaps some later ones.
  std::atomic<std::size_t> covered = 0;
  std::atomic<bool> is_damaged = false;
  // A query had to scan many rows that it lacks.
  std::atomic<bool> is_wanted = false;

  std::size_t usable_rows() const { return is_damaged ? 0 : covered.load(); }
};

// The live rows of a segment that pass a filter.
struct Selection {
  explicit Selection(Bits chosen);

  Bits rows;
  Filter filter;  // the same rows
  std::size_t count;
};

// The last few values that were derived from an immutable object. A copy starts empty.
class Memo {
 public:
  Memo() = default;
  Memo(const Memo& /*other*/) {}
  Memo& operator=(const Memo&) = delete;

  std::shared_ptr<const void> get(const std::string& key,
                                  FunctionRef<std::shared_ptr<const void>()> derive) const;

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<std::string, std::shared_ptr<const void>>> newest_first_;
};

// One state of a segment. Its documents are in a log until it is sealed, and then in a file of the
// same number. Immutable once shared.
struct Segment {
  std::uint64_t number = 0;
  std::uint64_t log_bytes = 0;  // where the last change in its log ends
  std::shared_ptr<const Table> table = std::make_shared<Table>();
  std::shared_ptr<const Bits> dead = std::make_shared<Bits>();
  std::size_t dead_count = 0;
  // One for each column; null for those without an index.
  std::vector<std::shared_ptr<IndexSlot>> indexes{};
  Memo selections{};
  Memo groupings{};

  bool is_sealed() const { return table->file() != nullptr; }
  std::size_t rows() const { return table->rows(); }
  std::size_t live_count() const { return rows() - dead_count; }
  Bits live_rows() const;

  // Gives an empty slot to each indexed column that is new to it.
  void add_slots(const Layout& layout);
  bool lacks_index(std::size_t column) const;

  // An index that proves damaged is marked, and the column is scanned instead.
  std::shared_ptr<const Selection> select(const Layout& layout, const BoundFilter& filter,
                                          FilterStats& stats) const;
};

using SegmentPtr = std::shared_ptr<const Segment>;

}  // namespace nearmost
