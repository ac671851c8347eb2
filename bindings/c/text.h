#pragma once

#include <nearmost.h>

#include <string>
#include <string_view>
#include <vector>

#include "nearmost/options.h"
#include "nearmost/schema.h"
#include "nearmost/search.h"

// Options, fields and lists of strings, to and from text.
namespace nearmost::c {

std::vector<std::string> to_list(nearmost_strings strings);
// The caller of the C function frees these.
nearmost_strings from_list(const std::vector<std::string>& list);
nearmost_strings from_options(const OptionMap& options);

OptionMap to_options(nearmost_strings options);
SearchOptions to_search_options(std::int64_t k, nearmost_strings options);

Field to_field(std::string_view text);
std::string from_field(const Field& field);

}  // namespace nearmost::c
