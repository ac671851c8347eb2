#pragma once

#include <nearmost.h>

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nearmost/query.h"

// Makes the tables that the library hands out.
namespace nearmost::c {

class ColumnBuilder {
 public:
  explicit ColumnBuilder(Field field) : field_(std::move(field)) {}

  void add(const Value& value);
  std::size_t row_count() const { return states_.size(); }
  // The result points into this.
  nearmost_column finish();

 private:
  bool has_offsets() const { return field_.array || field_.is_sparse(); }
  void add_scalar(const Value& value);
  void add_filler();

  Field field_;
  std::string bytes_;
  std::vector<const char*> texts_;
  std::vector<std::uint64_t> lengths_;
  std::vector<std::uint64_t> offsets_{0};
  std::vector<std::uint32_t> coordinates_;
  std::vector<std::uint8_t> states_;
};

class TableBuilder {
 public:
  TableBuilder();
  ~TableBuilder();

  // The reference lasts as long as this.
  ColumnBuilder& column(Field field);
  // Appends to the key, the fields and "$doc_id", which the first call adds as columns.
  void add(const Records& records);
  // The caller of the C function frees it.
  nearmost_table* finish();

  struct Table;

 private:
  std::unique_ptr<Table> table_;
  std::vector<ColumnBuilder*> fields_;
  ColumnBuilder* doc_ids_ = nullptr;
};

}  // namespace nearmost::c
