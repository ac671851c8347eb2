#include "collection/field_cells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"
#include "codec/half.h"
#include "filter/scalars.h"
#include "simd/elementwise.h"
#include "sparse/rows.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostKeyBytes = 65536;

void check_elements(std::span<const float> values, Encoding dtype) {
  const float limit = dtype == Encoding::fp16 ? kHalfOverflow : kInfinity;
  if (dtype != Encoding::int8 && simd::all_below(values, limit)) return;
  const auto bad = std::ranges::find_if_not(values, [&](float value) {
    if (dtype != Encoding::int8) return std::abs(value) < limit;
    return value >= -128 && value <= 127 && value == std::trunc(value);
  });
  if (bad == values.end()) return;
  reject("element {} is {}, which is not a finite {} value", bad - values.begin(), *bad,
         to_string(dtype));
}

}  // namespace

Encoding dtype_of(Type vector_type) {
  if (vector_type == Type::vector_int8) return Encoding::int8;
  const bool is_half = vector_type == Type::vector_fp16 || vector_type == Type::sparse_fp16;
  return is_half ? Encoding::fp16 : Encoding::fp32;
}

CellFormat::CellFormat(const Field& field)
    : type_(field.type), is_array_(field.array), is_sparse_(field.is_sparse()) {
  if (field.is_dense()) {
    codec_ = element_codec(dtype_of(type_), field.dimension);
    width_ = codec_->row_bytes();
  } else if (!is_array_ && !is_sparse_) {
    width_ = scalar_width(type_);
  }
}

void CellFormat::encode(const Value& value, std::string& cell) const {
  cell.clear();
  if (codec_) {
    const auto* vector = std::get_if<std::vector<float>>(&value);
    if (vector == nullptr) reject("{} is not a dense vector", describe(value));
    if (const auto encoded = encode_dense(*vector, cell); cell.empty()) cell = encoded;
  } else if (is_sparse_) {
    const auto* vector = std::get_if<SparsePairs>(&value);
    if (vector == nullptr) reject("{} is not a sparse vector", describe(value));
    encode_sparse(*vector, cell);
  } else {
    is_array_ ? encode_array(type_, value, cell) : encode_scalar(type_, value, cell);
  }
}

std::string_view CellFormat::encode_dense(std::span<const float> vector, std::string& cell) const {
  if (vector.size() != codec_->dimension()) {
    reject("the vector has {} values, but the field's dimension is {}", vector.size(),
           codec_->dimension());
  }
  check_elements(vector, dtype_of(type_));
  if (codec_->is_plain()) return text_in(std::as_bytes(vector));
  cell.resize(width_);
  codec_->encode(vector.data(), reinterpret_cast<std::byte*>(cell.data()));
  return cell;
}

void CellFormat::encode_sparse(const SparsePairs& vector, std::string& cell) const {
  const bool has_halves = type_ == Type::sparse_fp16;
  const std::array<std::uint64_t, 2> offsets = {0, vector.values.size()};
  const Context context{.threads = 1};
  Job job(context);
  SparseBuffer storage;
  const SparseRows sorted = check_and_sort({offsets, vector.coordinates, vector.values}, "vector",
                                           storage, job, has_halves ? kHalfOverflow : kInfinity);
  cell += text_in(std::as_bytes(sorted.coordinates));
  for (const float value : sorted.values) {
    append_number(cell, has_halves ? from_half(to_half(value)) : value);
  }
}

void CellFormat::decode(std::string_view cell, Value& value) const {
  if (codec_) {
    auto& vector = value.reuse<std::vector<float>>();
    vector.resize(codec_->dimension());
    codec_->decode(bytes_in(cell).data(), vector.data());
  } else if (is_sparse_) {
    auto& [coordinates, values] = value.reuse<SparsePairs>();
    const std::size_t half = cell.size() / 2;
    coordinates = copy_as<std::uint32_t>(bytes_in(cell).first(half));
    values = copy_as<float>(bytes_in(cell).last(half));
  } else {
    is_array_ ? decode_array(type_, cell, value) : decode_scalar(type_, cell, value);
  }
}

void encode_key(Type type, const Value& key, std::string& cell) {
  cell.clear();
  encode_scalar(type, key, cell);
  if (cell.empty() || cell.size() > kMostKeyBytes) {
    reject("a key has 1 to {} bytes, not {}", kMostKeyBytes, cell.size());
  }
}

}  // namespace nearmost
