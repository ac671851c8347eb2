#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "nearmost/value.h"

namespace nearmost {

bool is_name_character(char c);

// Reads a filter's text as the parser asks for it, since `1e5` may be a number or a field's name.
// It always rests on a token, past any space and comments.
class Scanner {
 public:
  explicit Scanner(std::string_view text);

  std::size_t position() const { return at_; }
  bool at_end() const { return at_ == text_.size(); }
  void move_to(std::size_t position);

  bool accept(std::string_view symbol);
  // `keyword` is in upper case.
  bool accept_keyword(std::string_view keyword);
  // The run of name characters here, which may be empty. It is not consumed.
  std::string_view name() const;
  // Letters, digits and underscores.
  std::string_view take_word();
  // In a pattern, backslashes stay for the matcher to read.
  std::optional<Value> take_literal(bool is_pattern);

  [[noreturn]] void fail_at(std::size_t position, std::string_view problem) const;
  [[noreturn]] void expected(std::string_view wanted) const;

 private:
  std::string_view word() const;
  std::string take_string(bool is_pattern);
  std::optional<Value> take_number();

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace nearmost
