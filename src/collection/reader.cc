#include "collection/reader.h"

#include <algorithm>

#include "base/fail.h"

namespace nearmost {
namespace {

std::vector<std::size_t> projected_columns(const Layout& layout, const Projection& projection) {
  const auto& names = projection.output_fields;
  const bool takes_all = !names || (names->size() == 1 && names->front() == "*");
  std::vector<std::size_t> columns;
  columns.reserve(layout.size());
  columns.push_back(kKeyColumn);
  for (std::size_t i = 0; !takes_all && i < names->size(); ++i) {
    const std::string& name = (*names)[i];
    if (name == "*") reject("output_fields cannot mix '*' with names");
    const std::size_t column = layout.column_of(name);
    if (layout[column].is_vector()) {
      reject("output_fields names the vector field '{}': set include_vectors", name);
    }
    if (std::find(names->begin(), names->begin() + i, name) != names->begin() + i) {
      reject("output_fields names '{}' twice", name);
    }
    if (column != kKeyColumn) columns.push_back(column);
  }
  for (std::size_t column = 1; column < layout.size(); ++column) {
    if (layout[column].is_vector() ? projection.include_vectors : takes_all) {
      columns.push_back(column);
    }
  }
  return columns;
}

std::shared_ptr<const Projected> project(const Snapshot& state, const Projection& projection) {
  auto projected = std::make_shared<Projected>(
      Projected{state.layout, {}, projected_columns(*state.layout, projection)});
  projected->tables.reserve(state.segments.size());
  for (const SegmentPtr& segment : state.segments) projected->tables.push_back(segment->table);
  return projected;
}

}  // namespace

Reader::Reader(SnapshotPtr state, const Where& where, const Projection& projection)
    : state_(std::move(state)),
      filter_(bind_filter(where, layout().columns())),
      projected_(project(*state_, projection)),
      selections_(state_->segments.size()) {}

const Selection& Reader::selection(std::size_t position) {
  if (!selections_[position]) {
    const Segment& segment = *state_->segments[position];
    selections_[position] = segment.select(layout(), filter_, filter_stats_);
    const auto is_damaged = [](const auto& slot) { return slot && slot->is_damaged; };
    if (std::ranges::any_of(segment.indexes, is_damaged)) ask_for_upkeep();
  }
  return *selections_[position];
}

std::vector<Place> Reader::places_from(Place from, std::size_t most) {
  std::vector<Place> places;
  for (std::size_t position = segment_at(from);
       position < state_->segments.size() && places.size() < most; ++position) {
    const std::size_t first = position == segment_at(from) ? row_at(from) : 0;
    selection(position).rows.visit_from(first, [&](std::size_t row) {
      places.push_back(place_of(position, row));
      return places.size() < most;
    });
  }
  return places;
}

std::optional<Place> Reader::find(const Value& key) const {
  std::string cell;
  operation("key", [&] { encode_key(layout()[kKeyColumn].type, key, cell); });
  return state_->find(cell);
}

Place Records::place_of(std::size_t entry) const {
  if (entry >= size()) reject("there is no entry {} among {} records", entry, size());
  if (!found(entry)) fail(ErrorCode::not_found, "the key of entry {} was not found", entry);
  return places_[entry];
}

Value Records::key(std::size_t entry) const {
  Value key;
  read(entry, 0, key);
  return key;
}

std::uint64_t Records::doc_id(std::size_t entry) const {
  const Place place = place_of(entry);
  return source_->tables[segment_at(place)]->doc_id(row_at(place));
}

Document Records::fields(std::size_t entry) const {
  Document document;
  for (std::size_t i = 1; i < column_count(); ++i) read(entry, i, document[column(i).name]);
  return document;
}

std::size_t Records::column_count() const { return source_ ? source_->columns.size() : 0; }

const Field& Records::column(std::size_t column) const {
  if (column >= column_count()) reject("there is no column {} among {}", column, column_count());
  return (*source_->layout)[source_->columns[column]];
}

void Records::read(std::size_t entry, std::size_t column, Value& value) const {
  const Place place = place_of(entry);
  this->column(column);
  const std::size_t stored = source_->columns[column];
  const Cells& cells = (*source_->tables[segment_at(place)])[stored];
  if (cells.is_null(row_at(place))) {
    value.reuse<std::monostate>();
  } else {
    source_->layout->format(stored).decode(cells[row_at(place)], value);
  }
}

}  // namespace nearmost
