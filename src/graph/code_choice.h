#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/probes.h"
#include "graph/walk_codec.h"

namespace nearmost {

struct CodeChoice {
  // Null if no codes will do.
  std::shared_ptr<const WalkCodec> codec;
  // A small number for each row, which near rows tend to share.
  std::vector<std::uint32_t> cells;
};

// Picks the cheapest codes that still rank the probes' neighbours well.
CodeChoice choose_codes(const StoredRows& rows, std::span<const Probe> probes, Job& job);
// The same without the cells, for rows that are in a good order already.
std::shared_ptr<const WalkCodec> choose_codec(const StoredRows& rows, std::span<const Probe> probes,
                                              Job& job);

}  // namespace nearmost
