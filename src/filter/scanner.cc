#include "filter/scanner.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "filter/text.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostFilterBytes = std::size_t{1} << 20;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (upper(c) >= 'A' && upper(c) <= 'Z');
}

template <class T>
std::optional<Value> parse_all(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return Value(number);
}

}  // namespace

bool is_name_character(char c) { return is_word_character(c) || c == '-'; }

Scanner::Scanner(std::string_view text) : text_(text) {
  if (text.size() > kMostFilterBytes) {
    reject("the filter has {} bytes, and the limit is {}: bind long lists as parameters",
           text.size(), kMostFilterBytes);
  }
  if (!is_utf8(text)) fail_at(utf8_prefix(text), "this is not valid UTF-8");
  move_to(0);
}

void Scanner::move_to(std::size_t position) {
  for (at_ = position;;) {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("--")) {
      at_ = text_.find('\n', at_);
    } else if (rest.starts_with("/*")) {
      const std::size_t end = text_.find("*/", at_ + 2);
      if (end == std::string_view::npos) fail_at(at_, "the comment is not closed");
      at_ = end + 2;
    } else {
      return;
    }
  }
}

bool Scanner::accept(std::string_view symbol) {
  if (!text_.substr(at_).starts_with(symbol)) return false;
  move_to(at_ + symbol.size());
  return true;
}

bool Scanner::accept_keyword(std::string_view keyword) {
  if (!std::ranges::equal(word(), keyword, {}, upper)) return false;
  take_word();
  return true;
}

std::string_view Scanner::name() const {
  const std::string_view rest = text_.substr(at_);
  return {rest.begin(), std::ranges::find_if_not(rest, is_name_character)};
}

std::string_view Scanner::word() const {
  const std::string_view rest = text_.substr(at_);
  return {rest.begin(), std::ranges::find_if_not(rest, is_word_character)};
}

std::string_view Scanner::take_word() {
  const std::string_view taken = word();
  move_to(at_ + taken.size());
  return taken;
}

std::optional<Value> Scanner::take_literal(bool is_pattern) {
  if (at_end()) return std::nullopt;
  if (text_[at_] == '\'' || text_[at_] == '"') return Value(take_string(is_pattern));
  if (accept_keyword("TRUE")) return Value(true);
  if (accept_keyword("FALSE")) return Value(false);
  return take_number();
}

std::string Scanner::take_string(bool is_pattern) {
  std::string text;
  for (std::size_t i = at_ + 1; i < text_.size(); ++i) {
    if (text_[i] == text_[at_]) {
      move_to(i + 1);
      return text;
    }
    if (text_[i] == '\\' && i + 1 < text_.size()) {
      const char escaped = text_[++i];
      if (is_pattern || (escaped != '\'' && escaped != '"' && escaped != '\\')) text += '\\';
    }
    text += text_[i];
  }
  fail_at(at_, "the string is not closed");
}

std::optional<Value> Scanner::take_number() {
  const auto at = [this](std::size_t i) { return i < text_.size() ? text_[i] : '\0'; };
  std::size_t end = at(at_) == '-' ? at_ + 1 : at_;
  if (!is_digit(at(end)) && at(end) != '.') return std::nullopt;
  const auto is_exponent_sign = [&](std::size_t i) {
    return (at(i) == '-' || at(i) == '+') && upper(at(i - 1)) == 'E';
  };
  while (is_word_character(at(end)) || at(end) == '.' || is_exponent_sign(end)) ++end;
  const std::string_view digits = text_.substr(at_, end - at_);
  std::optional<Value> number = parse_all<std::int64_t>(digits);
  if (!number) number = parse_all<std::uint64_t>(digits);
  if (!number) number = parse_all<double>(digits);
  if (!number) fail_at(at_, fmt::format("'{}' is not a number in range", excerpt(digits)));
  move_to(end);
  return number;
}

void Scanner::fail_at(std::size_t position, std::string_view problem) const {
  const std::string_view before = text_.substr(0, position);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  reject("filter, at byte {} (line {}, column {}): {}", position,
         std::ranges::count(before, '\n') + 1,
         line.size() - std::ranges::count_if(line, continues_code_point) + 1, problem);
}

void Scanner::expected(std::string_view wanted) const {
  fail_at(at_, at_end()
                   ? fmt::format("expected {}, but the filter ends", wanted)
                   : fmt::format("expected {} before '{}'", wanted, excerpt(text_.substr(at_))));
}

}  // namespace nearmost
