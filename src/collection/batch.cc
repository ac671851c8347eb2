#include "base/fail.h"
#include "collection/batch_data.h"
#include "filter/text.h"

namespace nearmost {
namespace {

// Encodes a row's value, or leaves `cell` empty for NULL. False if the row leaves the field out.
using CellSource = FunctionRef<bool(std::size_t row, std::optional<std::string_view>& cell)>;

void fill(BatchData& data, std::string_view field, std::size_t column, CellSource source) {
  if (!data.columns[column].supplied.words.empty()) reject("field '{}' is given twice", field);
  CellsBuilder cells(data.layout->format(column).width(), data.rows);
  Bits supplied = Bits::none(data.rows);
  for (std::size_t row = 0; row < data.rows; ++row) {
    std::optional<std::string_view> cell;
    try {
      if (source(row, cell)) supplied.add(row);
    } catch (const Error& error) {
      data.failures.add(row, field, error);
    }
    cell ? cells.add(*cell) : cells.add_null();
  }
  data.columns[column] = {cells.finish(), std::move(supplied)};
}

void fail_rows_with(BatchData& data, std::string_view field, const Batch::Reader& read) {
  const Error unknown(ErrorCode::invalid_argument, "the schema has no such field");
  Value value;
  for (std::size_t row = 0; row < data.rows; ++row) {
    try {
      if (read(row, value)) data.failures.add(row, field, unknown);
    } catch (const Error&) {
      data.failures.add(row, field, unknown);
    }
  }
}

void check_length(const BatchData& data, std::string_view field, std::size_t length) {
  if (length == data.rows) return;
  reject("column '{}' has {} values, but the batch has {} rows", excerpt(field), length, data.rows);
}

}  // namespace

void Failures::add(std::size_t row, std::string_view field, const Error& error) {
  if (has(row)) return;
  const std::string place = field.empty() ? "" : fmt::format(", field '{}'", excerpt(field));
  by_row_[row] = {row, error.code(), fmt::format("row {}{}: {}", row, place, error.what())};
}

std::vector<Failure> Failures::take() {
  std::vector<Failure> all;
  all.reserve(by_row_.size());
  for (auto& [row, failure] : by_row_) all.push_back(std::move(failure));
  return all;
}

BatchData::BatchData(std::shared_ptr<const Layout> made_for, std::size_t row_count)
    : layout(std::move(made_for)), rows(row_count), columns(layout->size()) {
  if (rows > INT32_MAX) {
    fail(ErrorCode::resource_exhausted, "a batch holds at most {} rows, not {}", INT32_MAX, rows);
  }
}

Batch::Batch(std::unique_ptr<BatchData> data) : data_(std::move(data)) {}
Batch::Batch(Batch&&) noexcept = default;
Batch& Batch::operator=(Batch&&) noexcept = default;
Batch::~Batch() = default;

const BatchData& Batch::data() const {
  if (!data_) fail(ErrorCode::failed_precondition, "the batch has been moved from");
  return *data_;
}

Batch& Batch::set(std::string_view field, const Reader& read) {
  const Layout& layout = *data().layout;
  const auto column = layout.find(field);
  if (!column) {
    fail_rows_with(*data_, field, read);
    return *this;
  }
  Value value;
  std::string encoded;
  fill(*data_, field, *column, [&](std::size_t row, std::optional<std::string_view>& cell) {
    if (!read(row, value)) return false;
    if (value.is_null()) return true;
    *column == kKeyColumn ? encode_key(layout[kKeyColumn].type, value, encoded)
                          : layout.format(*column).encode(value, encoded);
    cell = encoded;
    return true;
  });
  return *this;
}

Batch& Batch::set(std::string_view field, std::span<const Value> values) {
  check_length(data(), field, values.size());
  return set(field, [&](std::size_t row, Value& value) {
    value = values[row];
    return true;
  });
}

Batch& Batch::set(std::string_view field, Rows vectors) {
  check_length(data(), field, vectors.count());
  if (vectors.count() * vectors.dimension != vectors.values.size()) {
    reject("column '{}' is no whole number of vectors", excerpt(field));
  }
  const Layout& layout = *data_->layout;
  const auto column = layout.find(field);
  if (!column || !layout[*column].is_dense()) {
    return set(field, [](std::size_t, Value& value) {
      value.reuse<std::vector<float>>();
      return true;
    });
  }
  std::string encoded;
  fill(*data_, field, *column, [&](std::size_t row, std::optional<std::string_view>& cell) {
    cell = layout.format(*column).encode_dense(vectors.slice(row, 1).values, encoded);
    return true;
  });
  return *this;
}

}  // namespace nearmost
