#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "collection/snapshot.h"
#include "nearmost/collection.h"

namespace nearmost {

// What Records read from: a state's documents without its indexes, and the columns to show.
struct Projected {
  std::shared_ptr<const Layout> layout;
  std::vector<std::shared_ptr<const Table>> tables;
  std::vector<std::size_t> columns;
};

// One read of one state, under one filter and projection. Both are checked before any document is
// looked at.
class Reader {
 public:
  Reader(SnapshotPtr state, const Where& where, const Projection& projection);

  const Snapshot& state() const { return *state_; }
  const Layout& layout() const { return *state_->layout; }
  const FilterStats& filter_stats() const { return filter_stats_; }

  // The eligible rows of the segment at this position.
  const Selection& selection(std::size_t position);
  // The first `most` eligible documents at or after `from`.
  std::vector<Place> places_from(Place from, std::size_t most);
  std::optional<Place> find(const Value& key) const;
  Records records(std::vector<Place> places) const { return {projected_, std::move(places)}; }

  // Whether it has met an index that is damaged, or that should grow.
  bool needs_upkeep() const { return needs_upkeep_; }
  void ask_for_upkeep() { needs_upkeep_ = true; }

 private:
  SnapshotPtr state_;
  BoundFilter filter_;
  std::shared_ptr<const Projected> projected_;
  std::vector<std::shared_ptr<const Selection>> selections_;
  FilterStats filter_stats_;
  bool needs_upkeep_ = false;
};

}  // namespace nearmost
