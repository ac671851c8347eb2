#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace nearmost {

enum class ErrorCode : std::uint8_t {
  not_found = 1,
  already_exists,
  invalid_argument,
  permission_denied,
  failed_precondition,
  resource_exhausted,
  unavailable,
  not_supported,
  data_loss,
  cancelled,
  internal,
};

std::string_view to_string(ErrorCode code);

// The one exception the library raises. What a caller's own callback throws passes through as it
// is.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace nearmost
