#include "collection/snapshot.h"

#include <algorithm>

namespace nearmost {

std::uint64_t Snapshot::live_count() const {
  std::uint64_t count = 0;
  for (const SegmentPtr& segment : segments) count += segment->live_count();
  return count;
}

std::size_t Snapshot::sealed_count() const {
  return std::ranges::partition_point(segments, &Segment::is_sealed) - segments.begin();
}

std::size_t Snapshot::frozen_count() const {
  return segments.size() - sealed_count() - (has_open_segment ? 1 : 0);
}

std::optional<std::size_t> Snapshot::position_of(std::uint64_t segment_number) const {
  const auto found = std::ranges::find(segments, segment_number, &Segment::number);
  if (found == segments.end()) return std::nullopt;
  return found - segments.begin();
}

std::optional<Place> Snapshot::find(std::string_view key_cell) const {
  const HashedKey key(key_cell);
  for (std::size_t position = segments.size(); position-- > 0;) {
    const Segment& segment = *segments[position];
    if (const auto row = segment.table->find(key)) {
      // Only a key's newest version can be live.
      return segment.dead->has(*row) ? std::nullopt : std::optional(place_of(position, *row));
    }
  }
  return std::nullopt;
}

Segment& Snapshot::edit(std::size_t position) {
  const auto copy = std::make_shared<Segment>(*segments[position]);
  segments[position] = copy;
  return *copy;
}

void Snapshot::kill(std::vector<std::uint64_t> doc_ids) {
  std::ranges::sort(doc_ids);
  auto next = doc_ids.begin();
  for (std::size_t position = 0; position < segments.size() && next != doc_ids.end(); ++position) {
    const Table& table = *segments[position]->table;
    if (table.rows() == 0 || *next > table.doc_id(table.rows() - 1)) continue;
    Segment& segment = edit(position);
    Bits dead = *segment.dead;
    dead.words.resize(ceil_div(table.rows(), 64));
    for (const std::uint64_t last = table.doc_id(table.rows() - 1);
         next != doc_ids.end() && *next <= last; ++next) {
      const auto row = table.row_of(*next);
      if (!row || dead.has(*row)) continue;
      dead.add(*row);
      ++segment.dead_count;
    }
    segment.dead = std::make_shared<Bits>(std::move(dead));
  }
}

}  // namespace nearmost
