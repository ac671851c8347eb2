#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nearmost/options.h"

namespace nearmost {

enum class Type : std::uint8_t {
  boolean,
  int32,
  int64,
  uint32,
  uint64,
  float32,
  float64,
  string,
  binary,
  timestamp,
  vector_fp32,
  vector_fp16,
  vector_int8,
  sparse_fp32,
  sparse_fp16,
};

// The names are the enumerators', but for "bool", "float" and "double".
std::string_view to_string(Type type);
Type type_named(std::string_view name);

struct Field {
  std::string name;
  Type type = Type::int64;
  bool array = false;         // of a scalar type
  std::size_t dimension = 0;  // of a dense vector
  bool nullable = false;
  // A vector field's build options, which default to type "flat". Any other field takes none, or
  // {{"type", "invert"}}.
  BuildOptions index = OptionMap{};

  bool is_vector() const { return type >= Type::vector_fp32; }
  bool is_sparse() const { return type >= Type::sparse_fp32; }
  bool is_dense() const { return is_vector() && !is_sparse(); }
};

struct Schema {
  std::vector<Field> fields;
  Type key = Type::string;  // or int64
  std::string name{};       // the folder's, if left empty
  std::uint64_t max_docs_per_segment = 4'000'000;
};

}  // namespace nearmost
