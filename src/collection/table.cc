#include "collection/table.h"

#include <numeric>

namespace nearmost {
namespace {

std::string part_name(std::size_t column, std::string_view part) {
  return fmt::format("{}.{}", column, part);
}

}  // namespace

Table::Table(std::vector<Cells> columns, std::vector<std::uint64_t> doc_ids)
    : columns_(std::move(columns)), doc_ids_(Column::of(std::move(doc_ids))) {}

Table::Table(const Layout& layout, std::shared_ptr<const Container> file)
    : columns_(layout.size()), file_(std::move(file)) {
  const std::uint64_t rows = file_->number("rows", 1, INT32_MAX);
  doc_ids_ = file_->column("doc_ids", rows, sizeof(std::uint64_t));
  keys_ = {file_->column("key_table", KeyTable::words_for(rows), sizeof(std::uint32_t)), rows};
  for (std::size_t column = 0; column < layout.size(); ++column) {
    if (column != kKeyColumn && !file_->has(part_name(column, "present"))) continue;
    const std::size_t width = layout.format(column).width();
    const std::array<std::uint64_t, 3> sizes = {
        rows, width == 0 ? rows * sizeof(std::uint64_t) : 0,
        width == 0 ? file_->number(part_name(column, "size"), 0, INT64_MAX) : rows * width};
    Cells::Parts parts;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i] = file_->column(part_name(column, Cells::kPartNames[i]), sizes[i], 1);
    }
    columns_[column] = {width, parts, file_->number(part_name(column, "values"), 1, rows)};
  }
}

ContainerContents Table::contents() const {
  ContainerContents contents;
  contents.set("rows", rows());
  contents.add("doc_ids", doc_ids_);
  contents.add("key_table", KeyTable::words_of(columns_[kKeyColumn]));
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const Cells& cells = columns_[column];
    if (cells.values() == 0) continue;
    contents.set(part_name(column, "values"), cells.values());
    contents.set(part_name(column, "size"), cells.parts().back().size());
    for (std::size_t i = 0; i < cells.parts().size(); ++i) {
      contents.add(part_name(column, Cells::kPartNames[i]), cells.parts()[i]);
    }
  }
  return contents;
}

Table Table::with_rows(const std::vector<Cells>& columns, std::uint64_t first_doc_id) const {
  Table longer;
  longer.columns_.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    longer.columns_.push_back((*this)[i].with(columns[i]));
    if (longer.columns_[i].size() != rows() + columns[kKeyColumn].size()) {
      fail(ErrorCode::data_loss, "the columns of a logged change differ in length");
    }
  }
  std::vector<std::uint64_t> doc_ids(columns[kKeyColumn].size());
  std::iota(doc_ids.begin(), doc_ids.end(), first_doc_id);
  longer.doc_ids_ = doc_ids_.with_rows(std::as_bytes(std::span(doc_ids)));
  longer.keys_ = keys_.with(longer.columns_[kKeyColumn]);
  return longer;
}

std::size_t Table::bytes() const {
  std::size_t total = doc_ids_.bytes() + sizeof(std::uint32_t) * KeyTable::words_for(rows());
  for (const Cells& cells : columns_) total += cells.bytes();
  return total;
}

const Cells& Table::operator[](std::size_t column) const {
  static const Cells all_null;
  return column < columns_.size() ? columns_[column] : all_null;
}

std::optional<std::uint32_t> Table::row_of(std::uint64_t wanted) const {
  if (rows() == 0 || wanted < doc_id(0)) return std::nullopt;
  // Until a segment is compacted its doc_ids have no gaps, and the first guess is right.
  std::size_t to = std::min<std::uint64_t>(wanted - doc_id(0), rows() - 1);
  for (std::size_t from = doc_id(to) <= wanted ? to : 0; from < to;) {
    const std::size_t middle = from + (to - from) / 2;
    doc_id(middle) < wanted ? from = middle + 1 : to = middle;
  }
  return doc_id(to) == wanted ? std::optional<std::uint32_t>(to) : std::nullopt;
}

std::optional<std::uint32_t> Table::find(const HashedKey& key) const {
  return keys_.find((*this)[kKeyColumn], key);
}

}  // namespace nearmost
