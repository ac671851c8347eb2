#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "ivf/list_spool.h"
#include "nearmost/io.h"
#include "paimon/file.h"

// Paimon's IVF-RQ file, version 1. docs/compressed-ivf.md has the layout.
namespace nearmost::paimon {

inline constexpr std::size_t kMostRqBits = 8;

IvfFile open_ivf_rq(const std::shared_ptr<const Input>& input, std::span<const std::byte> header);

void write_ivf_rq(Metric metric, Rows centroids, std::size_t bits, ListSpool& rows, Sink& sink,
                  Job& job);

}  // namespace nearmost::paimon
