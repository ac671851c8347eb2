#include "filter/conditions.h"

#include <algorithm>
#include <map>

#include "filter/scalars.h"
#include "filter/text.h"

namespace nearmost {
namespace {

using Kind = Predicate::Kind;

// Adds the values from `least` to `most`; null leaves that end open.
void add_range(Predicate& test, Type type, const std::string* least, const std::string* most) {
  if (is_text(type)) {
    TextRange& range = test.texts.emplace_back();
    if (least != nullptr) range.least = *least;
    if (most != nullptr) range.limit = *most + '\0';
  } else {
    NumberRange& range = test.numbers.emplace_back();
    if (least != nullptr) range.least = ordinal_of(type, *least);
    if (most != nullptr) range.most = ordinal_of(type, *most);
  }
}

Predicate range_test(std::size_t column, Type type, const std::string* least,
                     const std::string* most) {
  Predicate test{.kind = Kind::in_ranges, .column = column};
  add_range(test, type, least, most);
  return test;
}

bool is_one_range(const Predicate& test) {
  return test.kind == Kind::in_ranges && !test.negated &&
         test.numbers.size() + test.texts.size() == 1;
}

// `test` has one range or none, and `other` has one.
void narrow(Predicate& test, const Predicate& other) {
  for (NumberRange& range : test.numbers) {
    range = {std::max(range.least, other.numbers[0].least),
             std::min(range.most, other.numbers[0].most)};
  }
  for (TextRange& range : test.texts) {
    const auto& [least, limit] = other.texts[0];
    range.least = std::max(range.least, least);
    if (limit && !range.ends_before(*limit)) range.limit = limit;
  }
  std::erase_if(test.numbers, [](const auto& range) { return range.ends_before(range.least); });
  std::erase_if(test.texts, [](const auto& range) { return range.ends_before(range.least); });
}

template <class Range>
void sort_and_drop_repeats(std::vector<Range>& points) {
  std::ranges::sort(points, {}, &Range::least);
  points.erase(std::ranges::unique(points, {}, &Range::least).begin(), points.end());
}

}  // namespace

Predicate negation(Predicate predicate) {
  if (predicate.kind == Kind::all_of || predicate.kind == Kind::any_of) {
    predicate.kind = predicate.kind == Kind::all_of ? Kind::any_of : Kind::all_of;
    for (Predicate& child : predicate.children) child = negation(std::move(child));
  } else {
    predicate.negated = !predicate.negated;
  }
  return predicate;
}

Predicate conjunction(std::vector<Predicate> parts, std::span<const Field> columns) {
  Predicate all;
  std::map<std::size_t, std::size_t> child_of_column;
  for (Predicate& part : parts) {
    if (is_one_range(part) && !columns[part.column].array) {
      const auto [known, is_new] = child_of_column.try_emplace(part.column, all.children.size());
      if (!is_new) {
        narrow(all.children[known->second], part);
        continue;
      }
    }
    all.children.push_back(std::move(part));
  }
  return all;
}

Predicate comparison_test(std::size_t column, Type type, Comparison comparison,
                          const std::string& value) {
  using enum Comparison;
  const bool from = comparison != at_most && comparison != less;
  const bool to = comparison != at_least && comparison != greater;
  Predicate test = range_test(column, type, from ? &value : nullptr, to ? &value : nullptr);
  test.negated = comparison == unequal;
  if (comparison != less && comparison != greater) return test;
  if (is_text(type)) {
    test.texts[0] = from ? TextRange{value + '\0', std::nullopt} : TextRange{"", value};
  } else if (NumberRange& range = test.numbers[0]; range.least == range.most) {
    test.numbers.clear();
  } else {
    from ? ++range.least : --range.most;
  }
  return test;
}

Predicate between_test(std::size_t column, Type type, const std::string& least,
                       const std::string& most) {
  const bool is_empty =
      is_text(type) ? least > most : ordinal_of(type, least) > ordinal_of(type, most);
  return is_empty ? any_of_test(column, type, {}) : range_test(column, type, &least, &most);
}

Predicate any_of_test(std::size_t column, Type type, const std::vector<std::string>& values) {
  Predicate test{.kind = Kind::in_ranges, .column = column};
  for (const std::string& value : values) add_range(test, type, &value, &value);
  sort_and_drop_repeats(test.numbers);
  sort_and_drop_repeats(test.texts);
  return test;
}

Predicate contain_all_test(std::size_t column, Type type, std::vector<std::string> values) {
  if (values.empty()) return negation(any_of_test(column, type, {}));
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  Predicate all;
  for (const std::string& value : values) {
    all.children.push_back(range_test(column, type, &value, &value));
  }
  return all;
}

Predicate like_test(std::size_t column, const std::string& pattern) {
  const auto [literal, rest] = split_like(pattern);
  if (rest.empty()) return range_test(column, Type::string, &literal, &literal);
  if (rest.find_first_not_of('%') != std::string_view::npos) {
    return {.kind = Kind::like, .column = column, .pattern = pattern};
  }
  // No UTF-8 text holds this byte.
  const std::string past_every_suffix = literal + '\xFF';
  return range_test(column, Type::string, &literal, &past_every_suffix);
}

}  // namespace nearmost
