#include "base/fail.h"

#include <array>
#include <cerrno>
#include <system_error>

namespace nearmost {
namespace {

ErrorCode code_of(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
      return ErrorCode::not_found;
    case EEXIST:
      return ErrorCode::already_exists;
    case EACCES:
    case EPERM:
    case EROFS:
      return ErrorCode::permission_denied;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case ENOMEM:
    case EMFILE:
    case ENFILE:
      return ErrorCode::resource_exhausted;
    case EISDIR:
    case ENAMETOOLONG:
    case ELOOP:
      return ErrorCode::invalid_argument;
    default:
      return ErrorCode::unavailable;
  }
}

}  // namespace

std::string_view to_string(ErrorCode code) {
  static constexpr std::array kNames = {
      "not_found",           "already_exists",     "invalid_argument", "permission_denied",
      "failed_precondition", "resource_exhausted", "unavailable",      "not_supported",
      "data_loss",           "cancelled",          "internal"};
  return kNames.at(static_cast<std::size_t>(code) - 1);
}

void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

void fail_from_errno(std::string_view action, std::string_view subject) {
  const int number = errno;
  fail(code_of(number), "cannot {} {}: {}", action, subject,
       std::generic_category().message(number));
}

}  // namespace nearmost
