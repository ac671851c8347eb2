#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "collection/layout.h"
#include "collection/segment.h"

namespace nearmost {

// A row of a snapshot. Places are ordered as their doc_ids are.
using Place = Records::Place;

constexpr Place place_of(std::size_t segment, std::size_t row) {
  return static_cast<Place>(segment << 32 | row);
}
constexpr std::size_t segment_at(Place place) { return static_cast<std::size_t>(place) >> 32; }
constexpr std::size_t row_at(Place place) { return static_cast<std::uint32_t>(place); }

// One consistent state of a collection. Immutable once shared.
struct Snapshot {
  std::uint64_t collection_id = 0;
  std::shared_ptr<const Layout> layout{};
  // By ascending doc_id, so the sealed ones come first.
  std::vector<SegmentPtr> segments{};
  // Whether the last segment takes writes.
  bool has_open_segment = false;
  std::uint64_t next_doc_id = 1;
  // Orders the states of one handle.
  std::uint64_t sequence = 0;

  const Table& table_at(Place place) const { return *segments[segment_at(place)]->table; }
  std::uint64_t live_count() const;
  std::size_t sealed_count() const;
  // The segments that take no more writes, but have yet to be sealed.
  std::size_t frozen_count() const;
  std::optional<std::size_t> position_of(std::uint64_t segment_number) const;

  // The live document with this key.
  std::optional<Place> find(std::string_view key_cell) const;

  // Replaces a segment with a copy, to be changed before this snapshot is shared.
  Segment& edit(std::size_t position);
  // Passes over doc_ids that are dead or gone.
  void kill(std::vector<std::uint64_t> doc_ids);
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

}  // namespace nearmost
