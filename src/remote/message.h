#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/input.h"

namespace nearmost::remote {

struct Request {
  const char* method = "GET";
  // Escaped, sorted and with every '=', since older versions of libcurl sign it as it stands.
  std::string query{};
  std::optional<Extent> range{};
  std::optional<std::span<const std::byte>> body{};
};

struct Response {
  long status = 0;
  std::string_view body;
  bool is_too_long = false;  // the body was given up, being longer than was asked for
  std::string_view etag;
  std::string_view last_modified;
  std::string_view content_range;
  std::string_view bucket_region;

  // The text of the first XML element of this name in the body, or nothing.
  std::string_view element(std::string_view name) const {
    const std::string tag = fmt::format("<{}>", name);
    const std::size_t start = body.find(tag);
    if (start == std::string_view::npos) return {};
    const std::string_view rest = body.substr(start + tag.size());
    return rest.substr(0, rest.find('<'));
  }
};

// Why one attempt at a request failed.
struct Failure {
  enum class Remedy : std::uint8_t { none, wait, new_credentials };

  ErrorCode code;
  std::string reason;
  Remedy remedy = Remedy::none;
};

}  // namespace nearmost::remote
