#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "collection/field_cells.h"
#include "collection/vector_field.h"
#include "nearmost/schema.h"

namespace nearmost {

inline constexpr std::size_t kKeyColumn = 0;

// A checked schema, as columns: the key and then the fields. Columns are only ever added at the
// end, so a column's number never changes. Immutable.
class Layout {
 public:
  explicit Layout(Schema schema);

  // Its index options are in their normal form.
  const Schema& schema() const { return schema_; }
  std::span<const Field> columns() const { return columns_; }
  std::size_t size() const { return columns_.size(); }
  const Field& operator[](std::size_t column) const { return columns_[column]; }

  std::optional<std::size_t> find(std::string_view name) const;
  // Fails with `code` if there is none.
  std::size_t column_of(std::string_view name, ErrorCode code = ErrorCode::invalid_argument) const;

  const CellFormat& format(std::size_t column) const { return formats_[column]; }
  // Null unless it is a vector field.
  const VectorField* vectors(std::size_t column) const { return vectors_[column].get(); }
  bool is_indexed(std::size_t column) const { return !columns_[column].index.values.empty(); }
  // Whether a scan of the originals is all that its index would do.
  bool is_plain_flat(std::size_t column) const;

  Layout with_field(Field field) const;
  // A vector field keeps its metric, unless the options name another.
  Layout with_index(std::size_t column, const OptionMap& options) const;

 private:
  void add_column(Field field);

  Schema schema_;
  std::vector<Field> columns_;
  std::vector<CellFormat> formats_;
  std::vector<std::shared_ptr<const VectorField>> vectors_;
};

}  // namespace nearmost
