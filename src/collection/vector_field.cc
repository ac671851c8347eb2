#include "collection/vector_field.h"

#include <algorithm>

#include "base/fail.h"
#include "index/option_reader.h"
#include "simd/elementwise.h"
#include "store/row_format.h"

namespace nearmost {

void Vectors::add(const Value& vector) {
  const auto* sparse = std::get_if<SparsePairs>(&vector);
  const auto& more = sparse != nullptr ? sparse->values : std::get<std::vector<float>>(vector);
  values.insert(values.end(), more.begin(), more.end());
  ++count;
  if (sparse == nullptr) return;
  coordinates.insert(coordinates.end(), sparse->coordinates.begin(), sparse->coordinates.end());
  offsets.push_back(coordinates.size());
}

std::shared_ptr<const VectorField> VectorField::of(const Field& field) {
  return field.is_dense() ? dense_field(field) : sparse_field(field);
}

VectorField::VectorField(const Field& field, Index prototype)
    : format_(field),
      prototype_(std::move(prototype)),
      metric_(prototype_.info().metric),
      limit_(RowFormat{.quantize = OptionReader(field.index.values).encoding("quantize")}
                 .quantize_limit()) {}

OptionMap VectorField::build_options(const Field& field) {
  OptionMap options = field.index.values;
  const Encoding dtype = dtype_of(field.type);
  if (dtype != Encoding::fp32) options["dtype"] = to_string(dtype);
  return options;
}

bool VectorField::is_encodable(const Cells& cells, std::size_t first, std::size_t count) const {
  for (std::size_t row = first; limit_ != kInfinity && row < first + count; ++row) {
    if (cells.is_null(row)) continue;
    const std::string_view floats = quantized_part(cells[row]);
    if (!simd::all_below(
            {reinterpret_cast<const float*>(floats.data()), floats.size() / sizeof(float)},
            limit_)) {
      return false;
    }
  }
  return true;
}

std::string VectorField::why_not_encodable() const {
  return fmt::format("the index's encoding holds only magnitudes below {}", limit_);
}

Vectors VectorField::vectors_from(const Cells& cells, std::size_t first, const Bits& dead,
                                  std::vector<std::int64_t>& ids) const {
  const std::size_t count = cells.size() - first;
  for (std::size_t row = first; row < cells.size(); ++row) {
    if (!cells.is_null(row)) ids.push_back(static_cast<std::int64_t>(row));
  }
  const auto& codec = format_.codec();
  if (codec && codec->is_plain() && ids.size() == count && is_encodable(cells, first, count)) {
    return {.count = count,
            .borrowed = {reinterpret_cast<const float*>(cells.fixed(first, count)),
                         count * codec->dimension()}};
  }
  Vectors vectors;
  if (codec) vectors.values.reserve(ids.size() * codec->dimension());
  Value value;
  for (const std::int64_t row : ids) {
    format_.decode(cells[row], value);
    // A deleted document may date from before the field had this encoding.
    if (dead.has(row) && !is_encodable(cells, row, 1)) {
      std::ranges::fill(
          codec ? value.reuse<std::vector<float>>() : value.reuse<SparsePairs>().values, 0.0F);
    }
    vectors.add(value);
  }
  return vectors;
}

Index VectorField::build(const Cells& cells, const Bits& dead, const Context& context) const {
  std::vector<std::int64_t> ids;
  const Vectors vectors = vectors_from(cells, 0, dead, ids);
  return build_from(vectors, ids, context);
}

void VectorField::extend(Index& index, const Cells& cells, std::size_t first, const Bits& dead,
                         const Context& context) const {
  std::vector<std::int64_t> ids;
  const Vectors vectors = vectors_from(cells, first, dead, ids);
  if (!ids.empty()) add_to(index, vectors, ids, context);
}

}  // namespace nearmost
