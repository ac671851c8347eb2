#include "filter/text.h"

#include <algorithm>
#include <chrono>
#include <locale>

#include "base/fail.h"

namespace nearmost {
namespace {

std::size_t after_code_point(std::string_view text, std::size_t at) {
  do ++at;
  while (at < text.size() && continues_code_point(text[at]));
  return at;
}

class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  bool succeeded() const { return good_ && at_end(); }
  bool at_digit() const { return !at_end() && rest_[0] >= '0' && rest_[0] <= '9'; }

  bool accept(std::string_view any_of) {
    if (at_end() || any_of.find(rest_[0]) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int digits(int count, int most) {
    int value = 0;
    for (; count > 0 && at_digit(); --count) {
      value = 10 * value + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    good_ = good_ && count == 0 && value <= most;
    return value;
  }

  int two_digits_after(std::string_view separator, int most) {
    good_ = accept(separator) && good_;
    return digits(2, most);
  }

  std::chrono::microseconds time_of_day() {
    std::chrono::microseconds time = std::chrono::hours(digits(2, 23));
    time += std::chrono::minutes(two_digits_after(":", 59));
    if (!accept(":")) return time;
    time += std::chrono::seconds(digits(2, 59));
    if (!accept(".,")) return time;
    int unit = 1'000'000;
    // Digits past the microsecond must be 0, or a comparison would be silently wrong.
    do {
      unit /= 10;
      time += std::chrono::microseconds(unit * digits(1, unit == 0 ? 0 : 9));
    } while (at_digit());
    return time;
  }

  std::chrono::minutes offset() {
    const bool is_behind = accept("-");
    if (!is_behind && !accept("+")) {
      accept("Zz");
      return {};
    }
    std::chrono::minutes ahead = std::chrono::hours(digits(2, 23));
    if (accept(":") || at_digit()) ahead += std::chrono::minutes(digits(2, 59));
    return is_behind ? -ahead : ahead;
  }

 private:
  std::string_view rest_;
  bool good_ = true;
};

}  // namespace

std::size_t utf8_prefix(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) return text.size();
  static const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* bytes = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  const auto* end = bytes + decoder.length(state, bytes, bytes + text.size(), text.size());
  // Older standard libraries let surrogates through.
  const auto is_surrogate = [](char8_t lead, char8_t next) { return lead == 0xED && next >= 0xA0; };
  return std::adjacent_find(bytes, end, is_surrogate) - bytes;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  std::string shown(text.substr(0, utf8_prefix(text.substr(0, kMostBytes))));
  std::ranges::replace(shown, '\0', ' ');
  return shown.size() == text.size() ? shown : shown + "...";
}

LikeStart split_like(std::string_view pattern) {
  const std::size_t trailing = pattern.size() - (pattern.find_last_not_of('\\') + 1);
  if (trailing % 2 == 1) reject("the pattern ends in a backslash that escapes nothing");
  LikeStart start{{}, pattern};
  while (!start.rest.empty() && start.rest[0] != '%' && start.rest[0] != '_') {
    if (start.rest[0] == '\\') start.rest.remove_prefix(1);
    start.literal += start.rest[0];
    start.rest.remove_prefix(1);
  }
  return start;
}

bool matches_like(std::string_view text, std::string_view pattern) {
  // Only the latest % ever needs to take more text, so there is one place to go back to.
  std::size_t retry_pattern = std::string_view::npos;
  std::size_t retry_text = 0;
  std::size_t p = 0;
  for (std::size_t t = 0; t < text.size();) {
    const bool has_more = p < pattern.size();
    const std::size_t literal = has_more && pattern[p] == '\\' ? p + 1 : p;
    if (has_more && pattern[p] == '%') {
      retry_pattern = ++p;
      retry_text = t;
    } else if (has_more && pattern[p] == '_') {
      ++p;
      t = after_code_point(text, t);
    } else if (has_more && pattern[literal] == text[t]) {
      p = literal + 1;
      ++t;
    } else if (retry_pattern == std::string_view::npos) {
      return false;
    } else {
      p = retry_pattern;
      t = retry_text = after_code_point(text, retry_text);
    }
  }
  return pattern.find_first_not_of('%', p) == std::string_view::npos;
}

std::optional<std::int64_t> parse_timestamp(std::string_view text) {
  TimeReader reader(text);
  const std::chrono::year year(reader.digits(4, 9999));
  const int month = reader.two_digits_after("-", 12);
  const std::chrono::year_month_day date = year / month / reader.two_digits_after("-", 31);
  std::chrono::microseconds time = std::chrono::sys_days(date).time_since_epoch();
  if (reader.accept("Tt ")) {
    time += reader.time_of_day();
    time -= reader.offset();
  }
  return reader.succeeded() && date.ok() ? std::optional(time.count()) : std::nullopt;
}

}  // namespace nearmost
