#include "collection/writes.h"

#include <algorithm>

#include "filter/scalars.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostDocumentBytes = std::size_t{64} << 20;
// A large batch is logged in pieces, so that it is never copied whole.
constexpr std::size_t kPieceBytes = std::size_t{16} << 20;

bool has_same_cells(const Field& a, const Field& b) {
  return a.name == b.name && a.type == b.type && a.array == b.array && a.dimension == b.dimension;
}

// Applies a batch in pieces. No key occurs twice in a piece, so each item needs to look only at the
// state that the last piece left.
class BatchWriter {
 public:
  BatchWriter(Store::Turn& turn, const BatchData& batch, WriteKind kind)
      : turn_(turn),
        batch_(batch),
        kind_(kind),
        layout_(turn.head().layout),
        keys_(batch.columns[kKeyColumn].cells),
        repeats_(KeyTable().with(keys_)),
        failures_(batch.failures) {
    const auto made_for = batch.layout->columns();
    if (made_for.size() > layout_->size() ||
        !std::ranges::equal(made_for, layout_->columns().first(made_for.size()), has_same_cells)) {
      reject("the batch was made for a collection with another schema");
    }
  }

  WriteResult write() {
    for (std::size_t row = 0; row < batch_.rows;) row = write_piece_from(row);
    return {count_, failures_.take()};
  }

 private:
  struct Item {
    std::size_t row;
    std::optional<Place> replaced;
  };

  struct Source {
    const Cells& cells;
    std::size_t row;
  };

  std::size_t write_piece_from(std::size_t first) {
    const std::size_t room = kind_ == WriteKind::remove ? SIZE_MAX : turn_.make_room();
    Change change;
    std::vector<Item> items;
    std::size_t bytes = 0;
    std::size_t row = first;
    for (; row < batch_.rows && items.size() < room && bytes < kPieceBytes; ++row) {
      if (failures_.has(row)) continue;
      if (keys_.is_null(row)) {
        failures_.add(row, "key", {ErrorCode::invalid_argument, "it is missing or NULL"});
        continue;
      }
      if (const auto earlier = repeats_.earlier(keys_, row); earlier && *earlier >= first) break;
      const Item item{row, turn_.head().find(keys_[row])};
      if (kind_ != WriteKind::remove) {
        const std::optional<std::size_t> size = admit(item);
        if (!size) continue;
        bytes += *size;
        items.push_back(item);
      }
      if (const auto old = item.replaced) {
        change.killed.push_back(turn_.head().table_at(*old).doc_id(row_at(*old)));
      }
    }
    for (std::size_t column = 0; !items.empty() && column < layout_->size(); ++column) {
      change.columns.push_back(gather(column, items));
    }
    count_ += kind_ == WriteKind::remove ? change.killed.size() : items.size();
    turn_.append(std::move(change));
    return row;
  }

  // Returns the size of the document that it would write, or else records why it fails.
  std::optional<std::size_t> admit(const Item& item) {
    const auto refuse = [&](std::string_view field, ErrorCode code, const std::string& reason) {
      failures_.add(item.row, field, {code, reason});
      return std::nullopt;
    };
    if (kind_ == WriteKind::insert && item.replaced) {
      return refuse("", ErrorCode::already_exists, "key " + shown_key(item) + " exists already");
    }
    if (kind_ == WriteKind::update && !item.replaced) {
      return refuse("", ErrorCode::not_found, "there is no document with key " + shown_key(item));
    }
    std::size_t bytes = 0;
    for (std::size_t column = 0; column < layout_->size(); ++column) {
      const Field& field = (*layout_)[column];
      const auto [cells, row] = source_of(column, item);
      if (!cells.is_null(row)) {
        bytes += cells[row].size();
      } else if (field.nullable) {
        bytes += layout_->format(column).width();
      } else {
        return refuse(field.name, ErrorCode::invalid_argument,
                      "it is required, but is missing or NULL");
      }
      const VectorField* vectors = layout_->vectors(column);
      if (vectors != nullptr && !vectors->is_encodable(cells, row, 1)) {
        return refuse(field.name, ErrorCode::invalid_argument, vectors->why_not_encodable());
      }
    }
    if (bytes <= kMostDocumentBytes) return bytes;
    return refuse("", ErrorCode::resource_exhausted,
                  fmt::format("the document has {} bytes, and the limit is 64 MiB", bytes));
  }

  std::string shown_key(const Item& item) const {
    Value key;
    layout_->format(kKeyColumn).decode(keys_[item.row], key);
    return describe(key);
  }

  Source source_of(std::size_t column, const Item& item) const {
    const bool is_known = column < batch_.columns.size();
    if (kind_ == WriteKind::update &&
        !(is_known && batch_.columns[column].supplied.has(item.row))) {
      return {turn_.head().table_at(*item.replaced)[column], row_at(*item.replaced)};
    }
    return {is_known ? batch_.columns[column].cells : all_null_, item.row};
  }

  Cells gather(std::size_t column, const std::vector<Item>& items) const {
    if (kind_ != WriteKind::update && items.size() == batch_.rows) {
      const Cells& given = source_of(column, items.front()).cells;
      if (given.size() == batch_.rows) return given;
    }
    CellsBuilder gathered(layout_->format(column).width(), items.size());
    for (const Item& item : items) {
      const auto [cells, row] = source_of(column, item);
      gathered.add(cells, row);
    }
    return gathered.finish();
  }

  Store::Turn& turn_;
  const BatchData& batch_;
  WriteKind kind_;
  std::shared_ptr<const Layout> layout_;
  const Cells& keys_;
  KeyTable repeats_;
  Cells all_null_;
  Failures failures_;
  std::size_t count_ = 0;
};

}  // namespace

WriteResult write_batch(Store::Turn& turn, const BatchData& batch, WriteKind kind) {
  return BatchWriter(turn, batch, kind).write();
}

std::uint64_t delete_matches(Store::Turn& turn, const Where& where) {
  const Snapshot& state = turn.head();
  const BoundFilter filter = bind_filter(where, state.layout->columns());
  if (filter.identity.empty()) reject("the filter is empty, and would delete every document");
  Change change;
  FilterStats ignored;
  for (const SegmentPtr& segment : state.segments) {
    segment->select(*state.layout, filter, ignored)->rows.for_each([&](std::size_t row) {
      change.killed.push_back(segment->table->doc_id(row));
    });
  }
  const std::uint64_t count = change.killed.size();
  turn.append(std::move(change));
  return count;
}

}  // namespace nearmost
