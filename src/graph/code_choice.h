#pragma once

#include <memory>
#include <span>

#include "graph/probes.h"
#include "graph/walk_codec.h"

namespace nearmost {

// Picks the cheapest codes that still rank the probes' neighbours well. Null if none will do.
std::shared_ptr<const WalkCodec> choose_codec(const StoredRows& rows, std::span<const Probe> probes,
                                              Job& job);

}  // namespace nearmost
