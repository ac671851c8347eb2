#pragma once

#include <nearmost.h>

#include <memory>
#include <string>
#include <vector>

#include "support.h"

namespace nearmost::test {

// C++ has no compound literals, and so no NEARMOST_STRINGS.
class Strings {
 public:
  Strings(std::initializer_list<const char*> texts) : texts_(texts) { texts_.push_back(nullptr); }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator nearmost_strings() const { return texts_.data(); }

 private:
  std::vector<const char*> texts_;
};

// Takes what a function hands out, and frees it.
template <class Pointer, void (*kFree)(Pointer)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { kFree(pointer_); }

  Pointer* out() {
    kFree(std::exchange(pointer_, nullptr));
    return &pointer_;
  }
  operator Pointer() const { return pointer_; }  // NOLINT(google-explicit-constructor)
  Pointer operator->() const { return pointer_; }

 private:
  Pointer pointer_ = nullptr;
};

using OwnedStrings = Owned<nearmost_strings, nearmost_strings_free>;
using OwnedTable = Owned<nearmost_table*, nearmost_table_free>;

inline testing::AssertionResult gave(nearmost_status status, nearmost_status expected = NEARMOST_OK,
                                     const std::string& text = "") {
  const std::string message = nearmost_error_message();
  if (status == expected && message.find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << nearmost_status_name(status) << ": " << message;
}

inline testing::AssertionResult rejects(nearmost_status status, const std::string& text) {
  return gave(status, NEARMOST_INVALID_ARGUMENT, text);
}

// A column of one value a row.
template <class T>
std::vector<T> values_of(const nearmost_table* table, const char* name) {
  const auto* values = static_cast<const T*>(nearmost_table_find(table, name)->values);
  return {values, values + table->row_count};
}

}  // namespace nearmost::test
