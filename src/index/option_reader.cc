#include "index/option_reader.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"

namespace nearmost {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string canonical(std::string_view key) {
  std::string name(trimmed(key));
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
  return name == "type" ? "index_type" : name;
}

template <class Names>
std::string listed(const Names& names) {
  std::string list;
  for (const auto& name : names) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

template <class T>
std::optional<T> parse_within(std::string_view text, T least, T most) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole = error == std::errc{} && end == text.data() + text.size();
  return is_whole && value >= least && value <= most ? std::optional(value) : std::nullopt;
}

}  // namespace

OptionReader::OptionReader(const OptionMap& options) {
  for (const auto& [key, value] : options) {
    const std::string name = canonical(key);
    if (name.empty()) reject("an option has an empty name");
    const Given given{std::string(trimmed(key)), std::string(trimmed(value))};
    if (!given_.emplace(name, given).second) reject("option '{}' is given twice", given.key);
  }
}

void OptionReader::infer(std::string_view key, std::uint64_t value) {
  const std::string name = canonical(key);
  const auto found = given_.find(name);
  if (found != given_.end() && found->second.value != "auto") return;
  given_[name] = {std::string(key), std::to_string(value)};
  inferred_.insert(name);
}

std::optional<std::string> OptionReader::text(std::string_view key) {
  asked_.emplace(key);
  const auto found = given_.find(canonical(key));
  if (found == given_.end() || found->second.value == "auto") return std::nullopt;
  return found->second.value;
}

std::optional<std::uint64_t> OptionReader::number(std::string_view key, std::uint64_t least,
                                                  std::uint64_t most) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  if (const auto parsed = parse_within(*value, least, most)) return parsed;
  if (most == INT64_MAX)
    reject("{} must be a whole number of at least {}, not '{}'", key, least, *value);
  reject("{} must be a whole number from {} to {}, not '{}'", key, least, most, *value);
}

std::optional<double> OptionReader::real(std::string_view key, double least, double most) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  if (const auto parsed = parse_within(*value, least, most)) return parsed;
  reject("{} must be a number from {} to {}, not '{}'", key, least, most, *value);
}

std::optional<bool> OptionReader::flag(std::string_view key) {
  const auto chosen = choice(key, {"false", "true"});
  return chosen ? std::optional(*chosen == 1) : std::nullopt;
}

std::optional<std::size_t> OptionReader::choice(std::string_view key,
                                                std::span<const std::string_view> names) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const auto found = std::ranges::find(names, *value);
  if (found == names.end()) reject("{} must be one of {}, not '{}'", key, listed(names), *value);
  return found - names.begin();
}

std::optional<Encoding> OptionReader::encoding(std::string_view key) {
  const auto chosen = choice(key, {"fp32", "fp16", "int8", "int4"});
  return chosen ? std::optional(static_cast<Encoding>(*chosen)) : std::nullopt;
}

Metric OptionReader::metric() {
  if (text("metric") == "ip") return Metric::inner_product;
  const auto chosen = choice("metric", {"l2", "inner_product", "cosine", "mips_l2"});
  if (!chosen) reject("metric is required: l2, inner_product, cosine or mips_l2");
  return static_cast<Metric>(*chosen);
}

std::size_t OptionReader::dimension() {
  const auto value = number("dimension", 1, kMostDimensions);
  if (!value) reject("dimension is required");
  return *value;
}

std::uint64_t OptionReader::memory_budget() {
  return number("memory_budget", 0).value_or(kDefaultMemoryBudget);
}

void OptionReader::reject_others(std::string_view type) const {
  for (const auto& [name, given] : given_) {
    const auto is_same = [&name = name](const std::string& key) { return canonical(key) == name; };
    if (!inferred_.contains(name) && std::ranges::none_of(asked_, is_same)) {
      reject("'{}' is not an option of {}, whose options are {}", given.key, type, listed(asked_));
    }
  }
}

}  // namespace nearmost
