#include "index/shard_folder.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "index/catalog.h"
#include "index/sharded_engine.h"
#include "io/atomic_file.h"
#include "remote/refusal.h"
#include "remote/remote_object.h"

namespace nearmost {
namespace {

// Opening an object is nearly all waiting.
constexpr std::size_t kObjectsAtOnce = 16;

bool is_web(std::string_view location) {
  return is_url(location) && location.find(':') != std::string_view("s3").size();
}

// Where the path ends: a web URL may go on with a query, which a server may need for every file.
std::size_t path_length(std::string_view location) {
  return std::min(is_web(location) ? location.find_first_of("?#") : location.size(),
                  location.size());
}

bool ends_in_slash(std::string_view location) {
  return location.substr(0, path_length(location)).ends_with('/');
}

// S3 denies a missing key to those who may not list the bucket.
bool may_be_absent(const Error& error) {
  return error.code() == ErrorCode::not_found || error.code() == ErrorCode::permission_denied;
}

std::uint64_t share_of(std::uint64_t budget, std::uint64_t rows, __uint128_t all_rows) {
  return all_rows == 0 ? 0 : static_cast<std::uint64_t>(__uint128_t{budget} * rows / all_rows);
}

std::string kind_of(const Engine& shard) {
  const IndexInfo& info = shard.info();
  return fmt::format("{} ({}, dimension {})", info.type, to_string(info.metric), info.dimension);
}

void check_same_kind(std::span<const ShardEntry> shards, std::span<const std::string> kinds,
                     ErrorCode code) {
  for (std::size_t i = 1; i < shards.size(); ++i) {
    if (kinds[i] == kinds[0]) continue;
    fail(code, "shard '{}' is {}, but '{}' is {}", shards[i].file, kinds[i], shards[0].file,
         kinds[0]);
  }
}

// A rebuild removes the old shards once it has committed, perhaps while they are being opened.
std::shared_ptr<const Engine> open_latest(const ShardFolder& folder, std::vector<ShardEntry> shards,
                                          const OpenOptions& options) {
  while (true) {
    try {
      return folder.open(shards, options);
    } catch (const Error& error) {
      if (!may_be_absent(error)) throw;
      std::vector<ShardEntry> latest = folder.read_manifest();
      if (latest == shards) throw;
      shards = std::move(latest);
    }
  }
}

std::optional<std::vector<ShardEntry>> manifest_if_there(const ShardFolder& folder) {
  try {
    return folder.read_manifest();
  } catch (const Error& error) {
    if (!may_be_absent(error)) throw;
    return std::nullopt;
  }
}

}  // namespace

ShardFolder::ShardFolder(std::filesystem::path location, RemoteOptions remote)
    : location_(std::move(location)), remote_(std::move(remote)) {}

std::filesystem::path ShardFolder::location_of(std::string_view file) const {
  check_shard_name(file);
  if (!is_remote()) return location_ / file;
  std::string url = location_.native();
  url.insert(path_length(url), fmt::format("{}{}", ends_in_slash(url) ? "" : "/", file));
  return url;
}

std::shared_ptr<const RangeReader> ShardFolder::reader_at(
    const std::filesystem::path& location) const {
  return is_remote() ? url_reader(location.native(), remote_) : mapped_reader(location);
}

void ShardFolder::for_each_shard(std::size_t count, FunctionRef<void(std::size_t)> body) const {
  const Context context{.threads = is_remote() ? kObjectsAtOnce : 1};
  Job job(context);
  job.for_each(count, [&](std::size_t shard, std::size_t worker) {
    // The caller's thread keeps its own scope, through which it can be interrupted.
    std::optional<ReadScope> scope;
    if (worker != 0) scope.emplace(job);
    body(shard);
  });
}

std::vector<ShardEntry> ShardFolder::read_manifest() const {
  return read_shard_manifest(Input(reader_at(location_of(kShardManifestName))));
}

void ShardFolder::commit(std::span<const std::string> files) const {
  std::vector<ShardEntry> shards(files.size());
  std::vector<std::string> kinds(files.size());
  for_each_shard(files.size(), [&](std::size_t i) {
    const auto reader = reader_at(location_of(files[i]));
    const auto shard = open_engine(reader, {});
    shards[i] = {files[i], shard->info().count, reader->size().value()};
    kinds[i] = kind_of(*shard);
  });
  check_same_kind(shards, kinds, ErrorCode::invalid_argument);
  const auto produce = [&](Sink& sink) { write_shard_manifest(shards, sink); };
  if (is_remote()) {
    write_to_url(location_of(kShardManifestName).native(), produce, remote_);
  } else {
    write_atomically(location_of(kShardManifestName), produce);
  }
}

void ShardFolder::remove(std::string_view file) const {
  const std::filesystem::path location = location_of(file);
  if (!is_remote()) {
    if (unlink(location.c_str()) != 0 && errno != ENOENT) {
      fail_from_errno("remove", fmt::format("'{}'", location.string()));
    }
    return;
  }
  if (is_web(location.native())) {
    fail(ErrorCode::not_supported, "of URLs, only s3:// can be written");
  }
  const remote::RemoteObject object(location.native(), remote_);
  const remote::Request request{.method = "DELETE"};
  object.exchange(
      "remove", {&request, 1},
      [&](std::size_t, const remote::Response& response) -> std::optional<remote::Failure> {
        if (response.status / 100 == 2 || response.status == 404) return std::nullopt;
        return remote::refusal_of(response, object.address());
      });
}

std::shared_ptr<const Engine> ShardFolder::open(std::span<const ShardEntry> shards,
                                                const OpenOptions& options) const {
  if (shards.empty()) reject("there must be at least one shard");
  __uint128_t all_rows = 0;
  for (const ShardEntry& shard : shards) all_rows += shard.rows;
  OpenOptions common = options;
  if (!common.shared_sectors) common.shared_sectors = sector_cache(options.max_buffer_size);
  std::vector<std::shared_ptr<const Engine>> engines(shards.size());
  std::vector<std::string> kinds(shards.size());
  for_each_shard(shards.size(), [&](std::size_t i) {
    const auto& [file, rows, bytes] = shards[i];
    OpenOptions own = common;
    own.memory_budget = share_of(options.memory_budget, rows, all_rows);
    const auto reader = reader_at(location_of(file));
    engines[i] = open_engine(reader, own);
    kinds[i] = kind_of(*engines[i]);
    if (engines[i]->info().count != rows || reader->size() != bytes) {
      fail(ErrorCode::data_loss, "{} has {} rows in {} bytes, but its manifest says {} in {}",
           reader->name(), engines[i]->info().count, reader->size().value(), rows, bytes);
    }
  });
  check_same_kind(shards, kinds, ErrorCode::data_loss);
  return sharded_engine(std::move(engines));
}

std::shared_ptr<const Engine> open_file_or_shards(const ShardFolder& place,
                                                  const OpenOptions& options) {
  const std::string& location = place.location().native();
  std::error_code unseen;  // opening it as a file reports that
  if (!is_url(location) && std::filesystem::is_directory(location, unseen)) {
    if (!std::filesystem::exists(place.location_of(kShardManifestName), unseen) && !unseen) {
      reject("'{}' is a folder with no {}, so it is not an index", location, kShardManifestName);
    }
    return open_latest(place, place.read_manifest(), options);
  }
  if (is_url(location) && ends_in_slash(location)) {
    return open_latest(place, place.read_manifest(), options);
  }
  try {
    return open_engine(place.as_file(), options);
  } catch (const Error& error) {
    // S3 has no folders: only a missing object tells that the key may be a prefix.
    if (!is_url(location) || is_web(location) || !may_be_absent(error)) throw;
    auto shards = manifest_if_there(place);
    if (!shards) throw;
    return open_latest(place, std::move(*shards), options);
  }
}

}  // namespace nearmost
