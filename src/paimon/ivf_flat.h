#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "ivf/list_spool.h"
#include "nearmost/io.h"
#include "paimon/file.h"

// Paimon's IVF-Flat file, version 1. docs/file-formats.md has the layout.
namespace nearmost::paimon {

IvfFile open_ivf_flat(const std::shared_ptr<const Input>& input, std::span<const std::byte> header);

// Under cosine, rows are scaled to unit length as they are written.
void write_ivf_flat(Metric metric, Rows centroids, ListSpool& rows, Sink& sink, Job& job);

}  // namespace nearmost::paimon
