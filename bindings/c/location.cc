#include "location.h"

namespace nearmost::c {

std::optional<RemoteOptions> take_remote_options(const char* location, OptionMap& options) {
  constexpr std::string_view kPrefix = "remote.";
  required(location, "location");
  OptionMap remote;
  for (const auto& [name, value] : options) {
    if (name.starts_with(kPrefix)) remote[name.substr(kPrefix.size())] = value;
  }
  if (remote.empty()) return std::nullopt;
  if (!is_url(location)) reject("remote options need a URL, and '{}' is a path", location);
  std::erase_if(options, [&](const auto& option) { return option.first.starts_with(kPrefix); });
  return remote_options(remote);
}

}  // namespace nearmost::c
