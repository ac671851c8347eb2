#include "table_out.h"

#include <algorithm>

#include "filter/scalars.h"

namespace nearmost::c {

void ColumnBuilder::add(const Value& value) {
  states_.push_back(value.is_null() ? NEARMOST_NULL : NEARMOST_PRESENT);
  std::size_t entries = 0;
  if (value.is_null()) {
    if (!has_offsets()) add_filler();
  } else if (const auto* elements = std::get_if<std::vector<Value>>(&value)) {
    for (const Value& element : *elements) add_scalar(element);
    entries = elements->size();
  } else if (const auto* dense = std::get_if<std::vector<float>>(&value)) {
    bytes_ += text_in(std::as_bytes(std::span(*dense)));
  } else if (const auto* sparse = std::get_if<SparsePairs>(&value)) {
    bytes_ += text_in(std::as_bytes(std::span(sparse->values)));
    coordinates_.insert(coordinates_.end(), sparse->coordinates.begin(), sparse->coordinates.end());
    entries = sparse->values.size();
  } else {
    add_scalar(value);
  }
  if (has_offsets()) offsets_.push_back(offsets_.back() + entries);
}

void ColumnBuilder::add_scalar(const Value& value) {
  const std::size_t before = bytes_.size();
  // A message may quote a name that is not UTF-8, which encode_scalar would refuse as a string.
  encode_scalar(field_.type == Type::string ? Type::binary : field_.type, value, bytes_);
  if (!is_text(field_.type)) return;
  lengths_.push_back(bytes_.size() - before);
  bytes_ += '\0';
}

void ColumnBuilder::add_filler() {
  if (is_text(field_.type)) {
    add_scalar(std::string());
  } else {
    bytes_.append(field_.is_dense() ? field_.dimension * sizeof(float) : scalar_width(field_.type),
                  '\0');
  }
}

nearmost_column ColumnBuilder::finish() {
  // Only a string on the heap is aligned for numbers.
  bytes_.reserve(std::string().capacity() + 1);
  const char* text = bytes_.data();
  for (const std::uint64_t length : lengths_) {
    texts_.push_back(text);
    text += length + 1;
  }
  const nearmost_type vector_type = field_.is_sparse() ? NEARMOST_SPARSE : NEARMOST_DENSE;
  const bool has_nulls = std::ranges::find(states_, NEARMOST_NULL) != states_.end();
  return {.name = field_.name.c_str(),
          .type = field_.is_vector() ? vector_type : static_cast<nearmost_type>(field_.type),
          .values = is_text(field_.type) ? static_cast<const void*>(texts_.data()) : bytes_.data(),
          .dimension = field_.dimension,
          .offsets = has_offsets() ? offsets_.data() : nullptr,
          .coordinates = coordinates_.data(),
          .lengths = lengths_.data(),
          .states = has_nulls ? states_.data() : nullptr};
}

struct TableBuilder::Table : nearmost_table {
  std::deque<ColumnBuilder> builders;
  std::vector<nearmost_column> views;
};

TableBuilder::TableBuilder() : table_(std::make_unique<Table>()) {}
TableBuilder::~TableBuilder() = default;

ColumnBuilder& TableBuilder::column(Field field) {
  return table_->builders.emplace_back(std::move(field));
}

void TableBuilder::add(const Records& records) {
  if (doc_ids_ == nullptr && records.column_count() != 0) {
    for (std::size_t i = 0; i < records.column_count(); ++i) {
      fields_.push_back(&column(records.column(i)));
    }
    doc_ids_ = &column({.name = "$doc_id", .type = Type::uint64});
  }
  Value value;
  for (std::size_t entry = 0; entry < records.size(); ++entry) {
    const bool is_found = records.found(entry);
    if (!is_found) value.reuse<std::monostate>();
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (is_found) records.read(entry, i, value);
      fields_[i]->add(value);
    }
    if (is_found) value = records.doc_id(entry);
    doc_ids_->add(value);
  }
}

nearmost_table* TableBuilder::finish() {
  for (ColumnBuilder& builder : table_->builders) {
    table_->views.push_back(builder.finish());
    table_->row_count = builder.row_count();
  }
  table_->column_count = table_->views.size();
  table_->columns = table_->views.data();
  return table_.release();
}

}  // namespace nearmost::c

void nearmost_table_free(nearmost_table* table) {
  delete static_cast<nearmost::c::TableBuilder::Table*>(table);
}
