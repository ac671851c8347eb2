#include <map>

#include "collection/compaction.h"
#include "collection/upkeep.h"
#include "filter/scalars.h"

namespace nearmost {
namespace {

void check_encodable(const Segment& segment, const Layout& layout, std::size_t column) {
  const VectorField* field = layout.vectors(column);
  const Table& table = *segment.table;
  if (field == nullptr || field->is_encodable(table[column], 0, table.rows())) return;
  segment.live_rows().for_each([&](std::size_t row) {
    if (field->is_encodable(table[column], row, 1)) return;
    Value key;
    layout.format(kKeyColumn).decode(table[kKeyColumn][row], key);
    reject("field '{}' of key {}: {}", layout[column].name, describe(key),
           field->why_not_encodable());
  });
}

}  // namespace

void Upkeep::change_index(std::string_view field, const OptionMap& options,
                          const Context& context) {
  const Lock merging = take_over_merging(context);
  const Lock indexing = wait_for(indexing_, context);
  const SnapshotPtr before = store_.snapshot();
  const std::size_t column = before->layout->column_of(field, ErrorCode::not_found);
  const auto changed = [&](Snapshot state) {
    state.layout = std::make_shared<Layout>(state.layout->with_index(column, options));
    return state;
  };
  const std::shared_ptr<const Layout> layout = changed(*before).layout;
  if ((*layout)[column].index.values == (*before->layout)[column].index.values) return;
  for (const SegmentPtr& segment : before->segments) check_encodable(*segment, *layout, column);

  if (layout->is_indexed(column)) seal_everything(context);
  const Snapshot state = changed(*store_.snapshot());
  Store::Drafts drafts(store_);
  std::map<std::uint64_t, std::shared_ptr<IndexSlot>> built;
  for (const SegmentPtr& segment : std::span(state.segments).first(state.sealed_count())) {
    if (!layout->is_indexed(column) || (*segment->table)[column].values() == 0) continue;
    built[segment->number] = make_index(store_, drafts, state, *segment, column, context);
  }
  store_.exclusively([&](Store::Turn& turn) {
    Snapshot next = changed(turn.head());
    for (std::size_t position = 0; position < next.segments.size(); ++position) {
      Segment& segment = next.edit(position);
      std::shared_ptr<IndexSlot>& slot = segment.indexes[column] = built[segment.number];
      if (slot || !layout->is_indexed(column)) continue;
      // It was written while the others were built.
      check_encodable(segment, *layout, column);
      slot = std::make_shared<IndexSlot>();
    }
    turn.commit(std::move(next));
  });
  wake(slow_);
}

void Upkeep::add_field(Field field) {
  store_.exclusively([&](Store::Turn& turn) {
    Snapshot next = turn.head();
    next.layout = std::make_shared<Layout>(next.layout->with_field(std::move(field)));
    for (std::size_t position = 0; position < next.segments.size(); ++position) {
      next.edit(position).add_slots(*next.layout);
    }
    // The documents of one log all have the same columns.
    next.segments.back()->rows() == 0 ? turn.commit(std::move(next))
                                      : turn.commit_with_new_segment(std::move(next));
  });
  after_write();
}

}  // namespace nearmost
