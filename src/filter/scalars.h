#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "filter/cells.h"
#include "nearmost/schema.h"
#include "nearmost/value.h"

// Scalars and arrays as cells. A number is its little-endian bytes, and a text its own. An array is
// a 32-bit count and then its elements, with a 32-bit length before each text.
namespace nearmost {

inline bool is_text(Type type) { return type == Type::string || type == Type::binary; }

// Calls `body` with a zero of the C++ type that holds this scalar type, which is not a text.
template <class Body>
decltype(auto) with_number_type(Type type, const Body& body) {
  switch (type) {
    case Type::boolean:
      return body(std::uint8_t{});
    case Type::int32:
      return body(std::int32_t{});
    case Type::uint32:
      return body(std::uint32_t{});
    case Type::uint64:
      return body(std::uint64_t{});
    case Type::float32:
      return body(float{});
    case Type::float64:
      return body(double{});
    default:
      return body(std::int64_t{});
  }
}

// 0 for a text.
inline std::size_t scalar_width(Type type) {
  return is_text(type) ? 0 : with_number_type(type, [](auto zero) { return sizeof zero; });
}

// Numbers of one type compare as their ordinals do.
template <class T>
std::uint64_t ordinal_of(T number) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    // Adding 0 turns -0 into 0.
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(number) + 0.0);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<std::uint64_t>(number) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

inline std::uint64_t ordinal_of(Type type, std::string_view scalar) {
  return with_number_type(type, [&]<class T>(T) { return ordinal_of(number_at<T>(scalar)); });
}

inline constexpr std::size_t kArrayHeader = sizeof(std::uint32_t);

// Checksums vouch for a file's bytes, not for the program that wrote them.
[[noreturn]] void fail_on_broken_array();

inline std::string_view part_of(std::string_view cell, std::size_t offset, std::size_t size) {
  if (offset + size > cell.size()) fail_on_broken_array();
  return {cell.data() + offset, size};
}

inline std::size_t array_length(std::string_view cell) {
  const std::size_t length = number_at<std::uint32_t>(part_of(cell, 0, sizeof(std::uint32_t)));
  if (length > cell.size()) fail_on_broken_array();
  return length;
}

inline std::uint64_t length_ordinal(std::string_view cell) {
  return ordinal_of(static_cast<std::int64_t>(array_length(cell)));
}

// The element of an array's cell that starts at `offset`, which is moved to the next.
inline std::string_view next_element(std::string_view cell, std::size_t width,
                                     std::size_t& offset) {
  if (width == 0) {
    width = number_at<std::uint32_t>(part_of(cell, offset, sizeof(std::uint32_t)));
    offset += sizeof(std::uint32_t);
  }
  offset += width;
  return part_of(cell, offset - width, width);
}

// These append to `cell`, and reject a value that the type cannot hold.
void encode_scalar(Type type, const Value& value, std::string& cell);
void encode_array(Type type, const Value& value, std::string& cell);

void decode_scalar(Type type, std::string_view cell, Value& value);
void decode_array(Type type, std::string_view cell, Value& value);

// A value as a message shows it.
std::string describe(const Value& value);

}  // namespace nearmost
