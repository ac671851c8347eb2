#include "table_in.h"

#include <cstring>

#include "base/arithmetic.h"
#include "boundary.h"
#include "filter/scalars.h"

namespace nearmost::c {
namespace {

static_assert(NEARMOST_BOOL == static_cast<int>(Type::boolean) &&
              NEARMOST_TIMESTAMP == static_cast<int>(Type::timestamp));

class ColumnReader {
 public:
  ColumnReader(const nearmost_column& column, std::size_t rows) : column_(column) {
    operation(fmt::format("column '{}'", required(column.name, "a column's name")),
              [&] { check(rows); });
  }

  // False if the row leaves the field out.
  bool operator()(std::size_t row, Value& value) const {
    if (column_.states != nullptr && column_.states[row] != NEARMOST_PRESENT) {
      value.reuse<std::monostate>();
      return column_.states[row] == NEARMOST_NULL;
    }
    const std::size_t begin = start_of(row);
    const std::size_t end = start_of(row + 1);
    const auto* floats = static_cast<const float*>(column_.values);
    if (column_.type == NEARMOST_DENSE) {
      value.reuse<std::vector<float>>().assign(floats + begin, floats + end);
    } else if (column_.type == NEARMOST_SPARSE) {
      auto& [coordinates, values] = value.reuse<SparsePairs>();
      coordinates.assign(column_.coordinates + begin, column_.coordinates + end);
      values.assign(floats + begin, floats + end);
    } else if (column_.offsets != nullptr) {
      auto& elements = value.reuse<std::vector<Value>>();
      elements.resize(end - begin);
      for (std::size_t i = begin; i < end; ++i) read_scalar(i, elements[i - begin]);
    } else {
      read_scalar(row, value);
    }
    return true;
  }

 private:
  void check(std::size_t rows) const {
    if (column_.type < NEARMOST_BOOL || column_.type > NEARMOST_SPARSE) {
      reject("{} is no nearmost_type", column_.type);
    }
    if (column_.type == NEARMOST_SPARSE) required(column_.offsets, "offsets");
    if (column_.type == NEARMOST_DENSE && column_.offsets == nullptr && column_.dimension == 0) {
      reject("dense vectors need a dimension");
    }
    for (std::size_t row = 0; row < rows; ++row) {
      if (start_of(row) > start_of(row + 1)) reject("the offsets fall after row {}", row);
      if (column_.states != nullptr && column_.states[row] > NEARMOST_ABSENT) {
        reject("row {} has the unknown state {}", row, column_.states[row]);
      }
    }
    if (start_of(rows) == 0) return;
    required(column_.values, "values");
    if (column_.type == NEARMOST_SPARSE) required(column_.coordinates, "coordinates");
  }

  std::size_t start_of(std::size_t row) const {
    if (column_.offsets != nullptr) return column_.offsets[row];
    return column_.type == NEARMOST_DENSE ? checked_product(row, column_.dimension) : row;
  }

  void read_scalar(std::size_t entry, Value& value) const {
    const auto type = static_cast<Type>(column_.type);
    if (!is_text(type)) {
      const std::size_t width = scalar_width(type);
      decode_scalar(type, {static_cast<const char*>(column_.values) + entry * width, width}, value);
      return;
    }
    const char* text = required(static_cast<const char* const*>(column_.values)[entry], "a text");
    const std::size_t size =
        column_.lengths != nullptr ? column_.lengths[entry] : std::strlen(text);
    decode_scalar(type, {text, size}, value);
  }

  nearmost_column column_;
};

std::span<const nearmost_column> columns_of(const nearmost_table& table) {
  return span_of(table.columns, table.column_count, "a table's columns");
}

}  // namespace

void fill(Batch& batch, const nearmost_table& documents) {
  for (const nearmost_column& column : columns_of(documents)) {
    const ColumnReader read(column, documents.row_count);
    batch.set(column.name, read);
  }
}

std::vector<Value> to_keys(const nearmost_table* keys) {
  const nearmost_column* column = nearmost_table_find(required(keys, "keys"), "key");
  if (column == nullptr) reject("the table of keys has no column 'key'");
  const ColumnReader read(*column, keys->row_count);
  std::vector<Value> values(keys->row_count);
  for (std::size_t row = 0; row < values.size(); ++row) read(row, values[row]);
  return values;
}

Document to_document(const nearmost_table* row) {
  Document document;
  if (row == nullptr) return document;
  if (row->row_count != 1) reject("params and models have one row, not {}", row->row_count);
  for (const nearmost_column& column : columns_of(*row)) {
    Value value;
    if (ColumnReader(column, 1)(0, value)) document[column.name] = std::move(value);
  }
  return document;
}

}  // namespace nearmost::c

const nearmost_column* nearmost_table_find(const nearmost_table* table, const char* name) {
  if (table == nullptr || table->columns == nullptr || name == nullptr) return nullptr;
  for (const nearmost_column& column : std::span(table->columns, table->column_count)) {
    if (column.name != nullptr && std::strcmp(column.name, name) == 0) return &column;
  }
  return nullptr;
}
