#pragma once

#include <cstdint>
#include <memory>

#include "disk/disk_builder.h"
#include "index/disk_options.h"
#include "index/engine.h"

namespace nearmost {

std::shared_ptr<const Engine> build_diskann(const RowStream& rows, const DiskOptions& options,
                                            std::uint64_t budget, Job& job);
std::shared_ptr<const Engine> open_diskann(const std::shared_ptr<const Container>& container,
                                           const OpenOptions& options);

}  // namespace nearmost
