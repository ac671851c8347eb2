#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/engine.h"
#include "index/shard_manifest.h"
#include "nearmost/remote.h"

namespace nearmost {

// A local folder, or the objects under a URL, that holds shards and their manifest. Every file's
// name is checked, so nothing outside it is touched.
class ShardFolder {
 public:
  ShardFolder(std::filesystem::path location, RemoteOptions remote);

  const std::filesystem::path& location() const { return location_; }
  std::filesystem::path location_of(std::string_view file) const;
  // Reads the location itself, as a file.
  std::shared_ptr<const RangeReader> as_file() const { return reader_at(location_); }

  // Fails with not_found if there is none.
  std::vector<ShardEntry> read_manifest() const;
  // Makes these files the index, atomically, once it has seen that they open as one.
  void commit(std::span<const std::string> files) const;
  // A file that is not there is no error.
  void remove(std::string_view file) const;

  // Opens some of the manifest's shards as one index. They divide the budget by their rows, and
  // share one sector cache.
  std::shared_ptr<const Engine> open(std::span<const ShardEntry> shards,
                                     const OpenOptions& options) const;

 private:
  bool is_remote() const { return is_url(location_.native()); }
  std::shared_ptr<const RangeReader> reader_at(const std::filesystem::path& location) const;
  void for_each_shard(std::size_t count, FunctionRef<void(std::size_t)> body) const;

  std::filesystem::path location_;
  RemoteOptions remote_;
};

// Opens the index file at the location, or else the shards in it.
std::shared_ptr<const Engine> open_file_or_shards(const ShardFolder& place,
                                                  const OpenOptions& options);

}  // namespace nearmost
