#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearmost/schema.h"
#include "nearmost/value.h"

namespace nearmost {

// Ordinals from `least` to `most`.
struct NumberRange {
  std::uint64_t least = 0;
  std::uint64_t most = UINT64_MAX;

  bool starts_after(std::uint64_t value) const { return value < least; }
  bool ends_before(std::uint64_t value) const { return value > most; }
};

// Texts from `least` up to, but without, `limit`.
struct TextRange {
  std::string least;
  std::optional<std::string> limit;

  bool starts_after(std::string_view value) const { return value < least; }
  bool ends_before(std::string_view value) const { return limit && value >= *limit; }
};

// A filter, bound to a schema. Negation has been pushed down to the tests, where it never admits a
// NULL; so three-valued logic comes down to the rows for which each part is TRUE.
struct Predicate {
  enum class Kind : std::uint8_t {
    all_of,
    any_of,
    has_value,
    in_ranges,  // the value, or any element of the array
    length_in_ranges,
    like,
  };

  Kind kind = Kind::all_of;
  std::vector<Predicate> children{};
  std::size_t column = 0;
  bool negated = false;
  // Ascending and disjoint. Only one of the two is used.
  std::vector<NumberRange> numbers{};
  std::vector<TextRange> texts{};
  std::string pattern{};
};

struct BoundFilter {
  Predicate predicate;
  // Equal for two filters only if they mean the same; empty if there is no test at all.
  std::string identity;
};

// Parses a filter on these columns. An error gives the byte offset, the line and the column.
BoundFilter bind_filter(const Where& where, std::span<const Field> columns);

}  // namespace nearmost
