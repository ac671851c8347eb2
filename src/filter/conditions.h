#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "filter/predicate.h"

// The language's tests as predicates. Values are scalars encoded for the column's type.
namespace nearmost {

enum class Comparison : std::uint8_t { equal, unequal, less, at_most, greater, at_least };

Predicate negation(Predicate predicate);
// Joins the tests of one scalar column that AND narrows to a single range, so that an index marks
// only the rows in it.
Predicate conjunction(std::vector<Predicate> parts, std::span<const Field> columns);
Predicate comparison_test(std::size_t column, Type type, Comparison comparison,
                          const std::string& value);
Predicate between_test(std::size_t column, Type type, const std::string& least,
                       const std::string& most);
Predicate any_of_test(std::size_t column, Type type, const std::vector<std::string>& values);
Predicate contain_all_test(std::size_t column, Type type, std::vector<std::string> values);
Predicate like_test(std::size_t column, const std::string& pattern);

}  // namespace nearmost
