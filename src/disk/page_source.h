#pragma once

#include <memory>
#include <optional>

#include "disk/sector_cache.h"
#include "io/container.h"
#include "io/output.h"

namespace nearmost {

// How the pages of one file are come by: in place if its input has them so, else from `file` if
// there is one, else from the input's reader.
struct PageSource {
  std::shared_ptr<const Input> input;
  bool is_mapped_file = false;
  std::optional<File> file{};
  std::shared_ptr<SectorCache> cache{};  // null if pages are used in place
};

struct DiskFile {
  std::shared_ptr<const Container> container;
  std::shared_ptr<const PageSource> pages;
};

// A local file that is not to be mapped is opened again, for positional reads of all its parts.
DiskFile open_disk_file(std::shared_ptr<const Container> container, bool may_map,
                        const OpenOptions& options);

// For the pages of a build, which lie in memory or in a temporary file.
std::shared_ptr<const PageSource> source_of(const Spool& pages);

}  // namespace nearmost
