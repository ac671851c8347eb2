#pragma once

#include <span>

#include "collection/reader.h"

namespace nearmost {

// Runs the branches on the reader's one state, and ranks their documents together.
Fused run_multi_query(Reader& reader, std::span<const Branch> branches, const Fusion& fusion,
                      const Context& context);

}  // namespace nearmost
