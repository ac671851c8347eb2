#pragma once

#include <nearmost.h>

#include <optional>

#include "arguments.h"
#include "boundary.h"
#include "nearmost/remote.h"
#include "text.h"

// A location is a path or a URL, whose options start with "remote.".
namespace nearmost::c {

// Takes those options out of `options`, if there are any.
std::optional<RemoteOptions> take_remote_options(const char* location, OptionMap& options);

// Calls write(target, context) with a path or a Sink.
template <class Write>
void save_to(const char* location, nearmost_strings given, const nearmost_context* given_context,
             const Write& write) {
  OptionMap options = to_options(given);
  const auto remote = take_remote_options(location, options);
  if (!options.empty()) reject("'{}' is not an option of save", options.begin()->first);
  const Context context = to_context(given_context);
  if (remote) {
    write_to_url(location, [&](Sink& sink) { write(sink, context); }, *remote, context);
  } else {
    const std::filesystem::path path = location;
    write(path, context);
  }
}

}  // namespace nearmost::c
