#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "codec/codec.h"
#include "nearmost/schema.h"
#include "nearmost/value.h"

namespace nearmost {

Encoding dtype_of(Type vector_type);

// Turns one field's values into cells and back. A dense vector is stored in its own element type;
// a sparse one as its ascending 32-bit coordinates and then its FP32 values.
class CellFormat {
 public:
  explicit CellFormat(const Field& field);

  // 0 if it varies.
  std::size_t width() const { return width_; }
  // Of a dense field.
  const std::shared_ptr<const Codec>& codec() const { return codec_; }

  // These replace `cell`, and reject a value that the field cannot hold.
  void encode(const Value& value, std::string& cell) const;
  // Returns the cell, which is `vector` itself if that needs no conversion.
  std::string_view encode_dense(std::span<const float> vector, std::string& cell) const;
  void decode(std::string_view cell, Value& value) const;

 private:
  void encode_sparse(const SparsePairs& vector, std::string& cell) const;

  Type type_;
  bool is_array_;
  bool is_sparse_;
  std::size_t width_ = 0;
  std::shared_ptr<const Codec> codec_;
};

// The cell of a primary key.
void encode_key(Type type, const Value& key, std::string& cell);

}  // namespace nearmost
