#pragma once

#include <fmt/core.h>

#include <new>
#include <string_view>

#include "nearmost/error.h"

namespace nearmost {

[[noreturn]] void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Args&...> format,
                       const Args&... args) {
  throw_formatted(code, format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void reject(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_formatted(ErrorCode::invalid_argument, format, fmt::make_format_args(args...));
}

// Fails with the code and the text that belong to the current errno.
[[noreturn]] void fail_from_errno(std::string_view action, std::string_view subject);

// Runs the body of a public call, so that each of its errors names the operation.
template <class Body>
decltype(auto) operation(std::string_view name, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::resource_exhausted, "{}: out of memory", name);
  }
}

}  // namespace nearmost
