#include "filter/scalars.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "filter/text.h"

namespace nearmost {
namespace {

constexpr std::array<std::string_view, 15> kTypeNames = {
    "bool",        "int32",       "int64",       "uint32",      "uint64",
    "float",       "double",      "string",      "binary",      "timestamp",
    "vector_fp32", "vector_fp16", "vector_int8", "sparse_fp32", "sparse_fp16"};

[[noreturn]] void does_not_fit(Type type, const Value& value) {
  reject("{} is not a value of type {}", describe(value), to_string(type));
}

template <class T>
T to_number(Type type, const Value& value) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  const auto* natural = std::get_if<std::uint64_t>(&value);
  if constexpr (std::is_floating_point_v<T>) {
    if (integer != nullptr) return static_cast<T>(*integer);
    if (natural != nullptr) return static_cast<T>(*natural);
    const auto* real = std::get_if<double>(&value);
    if (real != nullptr && std::isfinite(static_cast<T>(*real))) return static_cast<T>(*real);
    if (real != nullptr) reject("{} is not a finite {}", *real, to_string(type));
  } else {
    if (integer != nullptr && std::in_range<T>(*integer)) return static_cast<T>(*integer);
    if (natural != nullptr && std::in_range<T>(*natural)) return static_cast<T>(*natural);
  }
  does_not_fit(type, value);
}

std::int64_t to_microseconds(const Value& value) {
  if (const auto* time = std::get_if<Timestamp>(&value)) return time->microseconds;
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return to_number<std::int64_t>(Type::timestamp, value);
  if (const auto parsed = parse_timestamp(*text)) return *parsed;
  reject("{} is not an ISO 8601 time such as '2024-05-17T09:30:00Z'", describe(value));
}

std::string_view to_text(Type type, const Value& value) {
  const auto* binary = std::get_if<Binary>(&value);
  if (binary != nullptr && type == Type::binary) return binary->bytes;
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) does_not_fit(type, value);
  if (type == Type::string && !is_utf8(*text)) {
    reject("byte {} of the string is not valid UTF-8", utf8_prefix(*text));
  }
  return *text;
}

}  // namespace

std::string_view to_string(Type type) { return kTypeNames.at(static_cast<std::size_t>(type)); }

Type type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found != kTypeNames.end()) return static_cast<Type>(found - kTypeNames.begin());
  std::string all;
  for (const std::string_view known : kTypeNames) all.append(all.empty() ? "" : ", ").append(known);
  reject("'{}' is not a supported field type. They are {}", excerpt(name), all);
}

void encode_scalar(Type type, const Value& value, std::string& cell) {
  if (is_text(type)) {
    cell += to_text(type, value);
  } else if (type == Type::timestamp) {
    append_number(cell, to_microseconds(value));
  } else if (type == Type::boolean) {
    if (!std::holds_alternative<bool>(value)) does_not_fit(type, value);
    append_number<std::uint8_t>(cell, std::get<bool>(value) ? 1 : 0);
  } else {
    with_number_type(type, [&]<class T>(T) { append_number(cell, to_number<T>(type, value)); });
  }
}

void encode_array(Type type, const Value& value, std::string& cell) {
  const auto* elements = std::get_if<std::vector<Value>>(&value);
  if (elements == nullptr) reject("{} is not an array of {}", describe(value), to_string(type));
  append_number<std::uint32_t>(cell, elements->size());
  for (const Value& element : *elements) {
    if (is_text(type)) {
      const std::string_view text = to_text(type, element);
      append_number<std::uint32_t>(cell, text.size());
      cell += text;
    } else {
      encode_scalar(type, element, cell);
    }
  }
}

void decode_scalar(Type type, std::string_view cell, Value& value) {
  if (type == Type::string) {
    value.reuse<std::string>() = cell;
  } else if (type == Type::binary) {
    value.reuse<Binary>().bytes = cell;
  } else if (type == Type::timestamp) {
    value.emplace<Timestamp>(Timestamp{number_at<std::int64_t>(cell)});
  } else if (type == Type::boolean) {
    value.emplace<bool>(cell[0] != 0);
  } else {
    with_number_type(type, [&]<class T>(T) {
      using Integer = std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>;
      using Wide = std::conditional_t<std::is_floating_point_v<T>, double, Integer>;
      value.emplace<Wide>(number_at<T>(cell));
    });
  }
}

void fail_on_broken_array() { fail(ErrorCode::data_loss, "a stored array overruns its value"); }

void decode_array(Type type, std::string_view cell, Value& value) {
  auto& elements = value.reuse<std::vector<Value>>();
  elements.resize(array_length(cell));
  std::size_t offset = kArrayHeader;
  for (Value& element : elements) {
    decode_scalar(type, next_element(cell, scalar_width(type), offset), element);
  }
}

std::string describe(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "TRUE" : "FALSE";
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) return std::to_string(*natural);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("the float {}", *real);
  if (const auto* text = std::get_if<std::string>(&value))
    return fmt::format("'{}'", excerpt(*text));
  if (std::holds_alternative<Binary>(value)) return "a run of bytes";
  if (std::holds_alternative<Timestamp>(value)) return "a timestamp";
  if (std::holds_alternative<std::vector<Value>>(value)) return "an array";
  if (std::holds_alternative<SparsePairs>(value)) return "a sparse vector";
  return value.is_null() ? "NULL" : "a dense vector";
}

}  // namespace nearmost
