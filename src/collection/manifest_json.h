#pragma once

#include <string>

#include "collection/manifest.h"

namespace nearmost {

// Without the segments' deleted rows.
std::string json_of(const Manifest& manifest);
std::string json_of(const Field& field);
// Throws a std::exception if the text is no manifest.
Manifest manifest_from(const std::string& json);

}  // namespace nearmost
