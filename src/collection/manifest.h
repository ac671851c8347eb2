#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "collection/folder.h"
#include "collection/snapshot.h"

namespace nearmost {

struct IndexEntry {
  std::size_t column = 0;
  std::uint64_t file = 0;
  std::uint64_t stamp = 0;
};

struct SegmentEntry {
  std::uint64_t number = 0;
  bool sealed = false;
  // Of one that is not sealed: this much of its log has been synced.
  std::uint64_t log_bytes = 0;
  // Of a sealed one.
  std::uint64_t rows = 0;
  std::uint64_t first_doc_id = 0;
  std::uint64_t last_doc_id = 0;
  std::vector<IndexEntry> indexes{};
  Bits dead{};
};

// The record of which files are current.
struct Manifest {
  std::uint64_t collection_id = 0;
  std::uint64_t generation = 0;
  std::uint64_t next_file = 1;
  std::uint64_t next_doc_id = 1;
  Schema schema{};
  std::vector<SegmentEntry> segments{};

  // Every change in the snapshot must have been synced.
  static Manifest of(const Snapshot& snapshot, std::uint64_t generation, std::uint64_t next_file);
  // Fails with not_found where there is no collection.
  static Manifest read(const Folder& folder, bool check_every_byte = false);

  std::set<std::string> file_names() const;
  // Writes it beside the current one. A failure changes nothing.
  void prepare(const Folder& folder) const;
  // Makes the prepared one current. After a failure, either may be.
  static void switch_over(const Folder& folder);
};

// Changes with anything about the field that an index depends on.
std::uint64_t field_hash(const Field& field);
std::string index_file_name(const Field& field, std::uint64_t number);

}  // namespace nearmost
