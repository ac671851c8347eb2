#include "remote.h"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "streams.h"

namespace nearmost::python {
namespace {

// The system clock counts nanoseconds in 64 bits.
constexpr double kLatestUnixTime = 9e9;

nb::object helper(const char* name) { return nb::module_::import_("nearmost._remote").attr(name); }

Credentials credentials_from(PyObject* callback) {
  const nb::gil_scoped_acquire acquire;
  const nb::object given = helper("call_for_credentials")(nb::handle(callback));
  const nb::object keys = given[0];
  const nb::object expiration = given[1];
  Credentials credentials{nb::cast<std::string>(keys[0]), nb::cast<std::string>(keys[1]),
                          nb::cast<std::string>(keys[2])};
  if (expiration.is_none()) return credentials;
  const double time = std::max(0.0, std::min(to_real(expiration, "expiration"), kLatestUnixTime));
  credentials.expiration = std::chrono::system_clock::from_time_t(static_cast<std::time_t>(time));
  return credentials;
}

}  // namespace

std::optional<RemoteOptions> to_remote(const std::optional<std::filesystem::path>& location,
                                       nb::handle remote) {
  if (!location || !is_url(location->native())) {
    if (!remote.is_none()) reject("remote applies only to a URL");
    return std::nullopt;
  }
  if (remote.is_none()) return RemoteOptions();
  const nb::object split = helper("split_options")(remote);
  const nb::object text = split[0];
  const nb::object callback = split[1];
  RemoteOptions options = remote_options(to_options(text));
  if (!callback.is_none()) {
    options.credentials = [shared = share(callback)] { return credentials_from(shared.get()); };
  }
  return options;
}

}  // namespace nearmost::python
