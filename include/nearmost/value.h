#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace nearmost {

struct Timestamp {
  std::int64_t microseconds = 0;  // since 1970, in UTC

  bool operator==(const Timestamp&) const = default;
};

struct Binary {
  std::string bytes;

  bool operator==(const Binary&) const = default;
};

struct SparsePairs {
  std::vector<std::uint32_t> coordinates;
  std::vector<float> values;

  bool operator==(const SparsePairs&) const = default;
};

// A key, a field's value or a filter's parameter. The default is NULL, a vector of values is an
// array, and a vector of floats is a dense vector.
struct Value
    : std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Binary,
                   Timestamp, std::vector<Value>, std::vector<float>, SparsePairs> {
  using variant::variant;

  bool is_null() const { return index() == 0; }

  // Makes it a T. One that is a T already keeps its contents, and so its memory.
  template <class T>
  T& reuse() {
    T* held = std::get_if<T>(this);
    return held != nullptr ? *held : emplace<T>();
  }
};

// Values by field name. The primary key's name is "key".
using Document = std::map<std::string, Value, std::less<>>;

// A filter in the language of docs/filter-language.md, and the value of each `:name` in it.
struct Where {
  std::string text{};
  Document params{};
};

}  // namespace nearmost
