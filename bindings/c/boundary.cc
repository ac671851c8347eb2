#include "boundary.h"

#include <string>
#include <utility>

namespace nearmost::c {
namespace {

static_assert(NEARMOST_NOT_FOUND == static_cast<int>(ErrorCode::not_found) &&
              NEARMOST_INTERNAL == static_cast<int>(ErrorCode::internal));

thread_local std::string last_message;
thread_local std::exception_ptr foreign_exception;

bool is_failure(nearmost_status status) {
  return status >= NEARMOST_NOT_FOUND && status <= NEARMOST_INTERNAL;
}

}  // namespace

nearmost_status guarded(FunctionRef<void()> body) noexcept {
  try {
    body();
    return NEARMOST_OK;
  } catch (const Error& error) {
    return nearmost_fail(static_cast<nearmost_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return nearmost_fail(NEARMOST_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    return nearmost_fail(NEARMOST_INTERNAL, error.what());
  } catch (...) {
    foreign_exception = std::current_exception();
    return nearmost_fail(NEARMOST_INTERNAL, "a callback threw an exception");
  }
}

void call_back(std::string_view name, FunctionRef<nearmost_status()> callback) {
  last_message.clear();
  const nearmost_status status = callback();
  if (status == NEARMOST_OK) return;
  const auto code = is_failure(status) ? static_cast<ErrorCode>(status) : ErrorCode::unavailable;
  if (last_message.empty()) fail(code, "the {} callback ended the call", name);
  throw Error(code, last_message);
}

std::exception_ptr take_foreign_exception() { return std::exchange(foreign_exception, nullptr); }

}  // namespace nearmost::c

using namespace nearmost;
using namespace nearmost::c;

const char* nearmost_status_name(nearmost_status status) {
  if (!is_failure(status)) return status == NEARMOST_OK ? "ok" : "unknown";
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a view of a literal
  return to_string(static_cast<ErrorCode>(status)).data();
}

const char* nearmost_error_message(void) { return last_message.c_str(); }

nearmost_status nearmost_fail(nearmost_status status, const char* message) {
  try {
    last_message = message == nullptr ? "" : message;
  } catch (const std::bad_alloc&) {
    last_message.clear();
  }
  return status;
}
