#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>

#include "base/function_ref.h"
#include "nearmost/io.h"

// Where the public API takes a path, it takes a URL too.
namespace nearmost {

std::shared_ptr<const RangeReader> reader_at_location(const std::filesystem::path& location);
// Replaces what is at `location` with all that `produce` writes, or leaves it as it was. `stop`
// ends a wait for a server.
void write_to_location(const std::filesystem::path& location, FunctionRef<void(Sink&)> produce,
                       const std::stop_token& stop = {});

}  // namespace nearmost
