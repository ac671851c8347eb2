#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nearmost {

// How many bytes at the start are valid UTF-8.
std::size_t utf8_prefix(std::string_view text);
inline bool is_utf8(std::string_view text) { return utf8_prefix(text) == text.size(); }
inline bool continues_code_point(char byte) { return (byte & 0xC0) == 0x80; }

// The start of a user's text, for a message.
std::string excerpt(std::string_view text);

// A LIKE pattern's text up to its first wildcard, and the rest of the pattern.
struct LikeStart {
  std::string literal;
  std::string_view rest;
};

// Rejects a pattern that ends in half an escape.
LikeStart split_like(std::string_view pattern);
// Takes at most the product of the two lengths in steps.
bool matches_like(std::string_view text, std::string_view pattern);

// An ISO 8601 date, with or without a time, in microseconds. Without an offset it is in UTC.
std::optional<std::int64_t> parse_timestamp(std::string_view text);

}  // namespace nearmost
