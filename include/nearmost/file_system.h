#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "nearmost/io.h"

namespace nearmost {

// Takes bytes at the end of a file. One thread may sync while another writes.
class WritableFile : public Sink {
 public:
  // Makes durable what was written before the call, but not the file's name.
  virtual void sync() = 0;
};

// All that a collection asks of the disk. It is called from several threads, and fails by throwing
// an Error: not_found for a missing path, and resource_exhausted for a full disk.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  virtual ~FileSystem() = default;

  // Starts an empty file, in place of any other of that name.
  virtual std::unique_ptr<WritableFile> create(const Path& file) = 0;
  virtual std::unique_ptr<WritableFile> append(const Path& file) = 0;
  // The bytes that the file has now, as a view that outlasts its removal.
  virtual std::shared_ptr<const RangeReader> read(const Path& file) = 0;
  // Atomic, and replaces `to`.
  virtual void rename(const Path& from, const Path& to) = 0;
  // A file or an empty folder.
  virtual void remove(const Path& path) = 0;

  // Durably, with its parents. It may exist already.
  virtual void create_folder(const Path& folder) = 0;
  virtual std::vector<std::string> list(const Path& folder) = 0;
  // Makes durable the names that were created, renamed or removed in it.
  virtual void sync_folder(const Path& folder) = 0;

  // Holds a lock until the result is dropped or the process ends; null if another holds it.
  virtual std::shared_ptr<void> try_lock(const Path& file) = 0;
};

std::shared_ptr<FileSystem> local_file_system();

}  // namespace nearmost
