#pragma once

#include <nanobind/nanobind.h>

#include <filesystem>
#include <optional>

#include "nearmost/remote.h"

namespace nearmost::python {

// The `remote` argument if the location is a URL. Otherwise nothing, and that must be None.
std::optional<RemoteOptions> to_remote(const std::optional<std::filesystem::path>& location,
                                       nanobind::handle remote);

}  // namespace nearmost::python
