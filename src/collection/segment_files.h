#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "collection/folder.h"
#include "collection/manifest.h"
#include "collection/snapshot.h"

namespace nearmost {

// Writes and opens the document files and index files of one collection.
class SegmentFiles {
 public:
  SegmentFiles(const Folder& folder, const Snapshot& state)
      : folder_(folder), collection_id_(state.collection_id), layout_(state.layout) {}

  // The save functions return what they wrote as it is mapped from the file.
  std::shared_ptr<const Table> save_table(std::uint64_t number, const Table& table, Job& job) const;
  std::shared_ptr<const Table> open_table(const SegmentEntry& entry) const;

  // A whole index, in memory.
  std::shared_ptr<IndexSlot> build_index(const Segment& segment, std::size_t column,
                                         const Context& context) const;
  std::shared_ptr<IndexSlot> save_index(const Segment& segment, std::size_t column,
                                        const IndexSlot& index, std::uint64_t file,
                                        const Context& context) const;
  // Fails with data_loss unless it is the index that was saved for this segment and field.
  std::shared_ptr<IndexSlot> open_index(const Segment& segment, const IndexEntry& entry) const;

 private:
  std::uint64_t stamp_of(const Segment& segment, std::size_t column, const Input& file) const;

  const Folder& folder_;
  std::uint64_t collection_id_;
  std::shared_ptr<const Layout> layout_;
};

}  // namespace nearmost
