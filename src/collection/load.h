#pragma once

#include <optional>

#include "collection/log.h"
#include "collection/manifest.h"
#include "collection/snapshot.h"

namespace nearmost {

struct Loaded {
  Manifest manifest;
  Snapshot snapshot;
  // Set if the last log may be continued: the manifest vouches for every change in the logs.
  std::optional<LogEnd> clean_end;
};

// Reads the state that a folder holds, and writes nothing. An index that cannot be used is marked
// as damaged. It shares the sealed segments that `previous` has open. A writer may be at work.
Loaded load_folder(const Folder& folder, const Snapshot* previous, Job& job);

// Fails with data_loss unless every byte of every current file is as it was written.
void verify_folder(const Folder& folder, const Context& context);

}  // namespace nearmost
