#pragma once

#include "collection/folder.h"
#include "collection/snapshot.h"
#include "nearmost/collection.h"

// Operations on a collection as a whole.
namespace nearmost {

// Writes a state as a new collection, all sealed, in a folder that has been claimed.
void write_collection(const Folder& folder, const Snapshot& state, const Context& context);

// Removes our files, and then the folder if nothing else is in it.
void remove_collection(const Folder& folder);

CollectionStats stats_of(const Snapshot& state);

}  // namespace nearmost
