#include <algorithm>
#include <array>

#include "base/fail.h"
#include "filter/conditions.h"
#include "filter/predicate.h"
#include "filter/scalars.h"
#include "filter/scanner.h"
#include "filter/text.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostDepth = 256;

using Kind = Predicate::Kind;

class Parser {
 public:
  Parser(const Where& where, std::span<const Field> columns)
      : where_(where), columns_(columns), scanner_(where.text) {}

  BoundFilter parse() {
    if (scanner_.at_end()) return {};
    append_to_identity(where_.text);
    Predicate predicate = expression(0);
    if (!scanner_.at_end()) scanner_.expected("AND, OR or the end");
    return {std::move(predicate), std::move(identity_)};
  }

 private:
  template <class Part>
  Predicate joined(Kind kind, std::string_view keyword, const Part& part) {
    Predicate whole{.kind = kind};
    do whole.children.push_back(part());
    while (scanner_.accept_keyword(keyword));
    if (whole.children.size() == 1) return std::move(whole.children.front());
    if (kind == Kind::all_of) return conjunction(std::move(whole.children), columns_);
    return whole;
  }

  Predicate expression(std::size_t depth) {
    return joined(Kind::any_of, "OR",
                  [&] { return joined(Kind::all_of, "AND", [&] { return atom(depth); }); });
  }

  Predicate atom(std::size_t depth) {
    if (depth > kMostDepth) {
      scanner_.fail_at(scanner_.position(), fmt::format("nesting goes past {} deep", kMostDepth));
    }
    if (scanner_.accept("(")) {
      Predicate inner = expression(depth + 1);
      require(")");
      return inner;
    }
    // A field may be spelt like a keyword, and then that spelling means the field.
    if (!column_named(scanner_.name()) && scanner_.accept_keyword("NOT")) {
      return negation(atom(depth + 1));
    }
    const std::size_t start = scanner_.position();
    if (scanner_.accept("array_length") && scanner_.accept("(")) return length_test();
    scanner_.move_to(start);
    return field_test();
  }

  Predicate length_test() {
    const std::size_t start = scanner_.position();
    const std::size_t column = take_column();
    check(columns_[column].array, start, column, "array_length");
    require(")");
    const auto comparison = take_comparison();
    if (!comparison) scanner_.expected("a comparison");
    Predicate test = comparison_test(column, Type::int64, *comparison, take_value(Type::int64));
    test.kind = Kind::length_in_ranges;
    return test;
  }

  Predicate field_test() {
    const std::size_t column = take_column();
    const Field& field = columns_[column];
    const std::size_t start = scanner_.position();
    if (const auto comparison = take_comparison()) {
      const bool orders = *comparison != Comparison::equal && *comparison != Comparison::unequal;
      check(!field.array && !(orders && field.type == Type::boolean), start, column,
            "this comparison");
      return comparison_test(column, field.type, *comparison, take_value(field.type));
    }
    if (scanner_.accept_keyword("IS")) {
      const bool wants_value = scanner_.accept_keyword("NOT");
      if (!scanner_.accept_keyword("NULL")) scanner_.expected("NULL");
      return {.kind = Kind::has_value, .column = column, .negated = !wants_value};
    }
    return scanner_.accept_keyword("NOT") ? negation(keyword_test(column)) : keyword_test(column);
  }

  Predicate keyword_test(std::size_t column) {
    const Type type = columns_[column].type;
    const bool is_array = columns_[column].array;
    const std::size_t start = scanner_.position();
    const auto accept = [&](std::string_view keyword, bool applies) {
      if (!scanner_.accept_keyword(keyword)) return false;
      check(applies, start, column, keyword);
      return true;
    };
    if (accept("IN", !is_array)) return any_of_test(column, type, take_list(type, false));
    if (accept("CONTAIN_ANY", is_array)) return any_of_test(column, type, take_list(type, true));
    if (accept("CONTAIN_ALL", is_array)) {
      return contain_all_test(column, type, take_list(type, true));
    }
    if (accept("BETWEEN", !is_array && type != Type::boolean)) {
      const std::string least = take_value(type);
      if (!scanner_.accept_keyword("AND")) scanner_.expected("AND");
      return between_test(column, type, least, take_value(type));
    }
    if (accept("LIKE", !is_array && type == Type::string)) {
      const std::size_t at = scanner_.position();
      const std::string pattern = take_value(type, true);
      return located(at, [&] { return like_test(column, pattern); });
    }
    scanner_.expected("a comparison, IS, IN, BETWEEN, LIKE, CONTAIN_ANY or CONTAIN_ALL");
  }

  std::optional<std::size_t> column_named(std::string_view name) const {
    const auto found = std::ranges::find(columns_, name, &Field::name);
    return found == columns_.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - columns_.begin());
  }

  std::size_t take_column() {
    const std::size_t start = scanner_.position();
    std::string_view name = scanner_.name();
    if (!column_named(name)) name = name.substr(0, name.find("--"));
    if (name.empty()) scanner_.expected("a field");
    const auto column = column_named(name);
    if (!column) scanner_.fail_at(start, fmt::format("there is no field '{}'", excerpt(name)));
    check(!columns_[*column].is_vector(), start, *column, "a filter");
    scanner_.move_to(start + name.size());
    return *column;
  }

  std::optional<Comparison> take_comparison() {
    using enum Comparison;
    using Spelling = std::pair<std::string_view, Comparison>;
    static constexpr std::array kSpellings = {Spelling{"==", equal},   Spelling{"=", equal},
                                              Spelling{"!=", unequal}, Spelling{"<>", unequal},
                                              Spelling{"<=", at_most}, Spelling{">=", at_least},
                                              Spelling{"<", less},     Spelling{">", greater}};
    for (const auto& [symbol, comparison] : kSpellings) {
      if (scanner_.accept(symbol)) return comparison;
    }
    return std::nullopt;
  }

  const Value* take_parameter() {
    const std::size_t start = scanner_.position();
    if (!scanner_.accept(":")) return nullptr;
    const std::string_view name = scanner_.take_word();
    const auto found = where_.params.find(name);
    if (found == where_.params.end()) {
      scanner_.fail_at(start, fmt::format("no value is bound to ':{}'", excerpt(name)));
    }
    return &found->second;
  }

  std::string take_value(Type type, bool is_pattern = false) {
    const std::size_t start = scanner_.position();
    if (const Value* bound = take_parameter()) return encoded(type, *bound, start);
    const std::optional<Value> literal = scanner_.take_literal(is_pattern);
    if (!literal) scanner_.expected("a number, a quoted string, TRUE, FALSE or a :parameter");
    return encoded(type, *literal, start);
  }

  std::vector<std::string> take_list(Type type, bool may_be_empty) {
    std::vector<std::string> values;
    const auto take_bound = [&](bool may_be_scalar) {
      const std::size_t start = scanner_.position();
      const Value* bound = take_parameter();
      if (bound == nullptr) return false;
      const auto* list = std::get_if<std::vector<Value>>(bound);
      if (list == nullptr && !may_be_scalar)
        scanner_.fail_at(start, "this must be bound to a list");
      for (const Value& value : list != nullptr ? std::span(*list) : std::span(bound, 1)) {
        values.push_back(encoded(type, value, start));
      }
      return true;
    };
    if (!take_bound(false)) {
      require("(");
      if (may_be_empty && scanner_.accept(")")) return values;
      do {
        if (!take_bound(true)) values.push_back(take_value(type));
      } while (scanner_.accept(","));
      require(")");
    }
    append_number(identity_, UINT64_MAX);
    return values;
  }

  std::string encoded(Type type, const Value& value, std::size_t position) {
    std::string cell;
    located(position, [&] { encode_scalar(type, value, cell); });
    append_to_identity(cell);
    return cell;
  }

  void append_to_identity(std::string_view bytes) {
    append_number<std::uint64_t>(identity_, bytes.size());
    identity_ += bytes;
  }

  template <class Body>
  std::invoke_result_t<Body> located(std::size_t position, const Body& body) const {
    try {
      return body();
    } catch (const Error& error) {
      scanner_.fail_at(position, error.what());
    }
  }

  void require(std::string_view symbol) {
    if (!scanner_.accept(symbol)) scanner_.expected(fmt::format("'{}'", symbol));
  }

  void check(bool applies, std::size_t position, std::size_t column, std::string_view test) const {
    if (applies) return;
    const Field& field = columns_[column];
    scanner_.fail_at(position,
                     fmt::format("{} does not apply to the {}{} field '{}'", test,
                                 to_string(field.type), field.array ? " array" : "", field.name));
  }

  const Where& where_;
  std::span<const Field> columns_;
  Scanner scanner_;
  std::string identity_;
};

}  // namespace

BoundFilter bind_filter(const Where& where, std::span<const Field> columns) {
  return where.text.empty() ? BoundFilter{} : Parser(where, columns).parse();
}

}  // namespace nearmost
