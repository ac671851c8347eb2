#pragma once

#include <filesystem>

#include "base/function_ref.h"
#include "nearmost/io.h"

namespace nearmost {

// Replaces `path` with what `produce` writes, durably. If anything fails or the machine stops,
// `path` holds its old content. A replaced file keeps its permissions, and a link is followed.
void write_atomically(const std::filesystem::path& path, FunctionRef<void(Sink&)> produce);

}  // namespace nearmost
