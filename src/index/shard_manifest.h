#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/input.h"

// The file that makes a folder of shards an index. docs/spark.md has the format.
namespace nearmost {

inline constexpr std::string_view kShardManifestName = "shards.json";

struct ShardEntry {
  std::string file;  // relative to the folder
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;

  bool operator==(const ShardEntry&) const = default;
};

// Rejects a name that could lead out of the folder, as a path or as part of a URL.
void check_shard_name(std::string_view file);

// Each takes only a list of one or more distinct, checked names. `input` has a known size.
std::vector<ShardEntry> read_shard_manifest(const Input& input);
void write_shard_manifest(std::span<const ShardEntry> shards, Sink& sink);

}  // namespace nearmost
