#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "ivf/list_spool.h"
#include "nearmost/io.h"
#include "paimon/file.h"
#include "paimon/sq_bounds.h"

// Paimon's IVF-SQ file, version 1. docs/compressed-ivf.md has the layout.
namespace nearmost::paimon {

IvfFile open_ivf_sq(const std::shared_ptr<const Input>& input, std::span<const std::byte> header);

void write_ivf_sq(Metric metric, Rows centroids, const SqBounds& bounds, ListSpool& rows,
                  Sink& sink, Job& job);

}  // namespace nearmost::paimon
