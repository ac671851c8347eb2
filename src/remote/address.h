#pragma once

#include <string>
#include <string_view>

#include "nearmost/remote.h"

namespace nearmost::remote {

// Where the requests for a URL go.
struct Address {
  std::string url;     // http or https; it may hold secrets
  std::string name;    // for messages; it holds none
  std::string region;  // empty unless the URL was s3://
  std::string ca_file;

  bool is_s3() const { return !region.empty(); }
};

// Fills what the options leave open from the environment.
Address address_of(std::string_view url, const RemoteOptions& options);

// Percent-encodes all but the unreserved characters, as a signature needs them.
std::string escaped(std::string_view text);

// Empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace nearmost::remote
