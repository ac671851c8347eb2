#include "index/shard_manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace nearmost {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "nearmost-shards";
constexpr std::uint64_t kVersion = 1;
constexpr std::uint64_t kMostBytes = std::uint64_t{16} << 20;

void check_entries(std::span<const ShardEntry> shards) {
  if (shards.empty()) reject("there must be at least one shard");
  std::set<std::string_view> seen;
  for (const ShardEntry& shard : shards) {
    check_shard_name(shard.file);
    if (!seen.insert(shard.file).second) reject("'{}' is listed twice", shard.file);
  }
}

std::uint64_t whole_number(const Json& object, const char* key) {
  if (!object.at(key).is_number_unsigned()) reject("'{}' is not a whole number", key);
  return object.at(key).get<std::uint64_t>();
}

std::vector<ShardEntry> entries_in(const Json& manifest) {
  if (manifest.at("format").get<std::string>() != kFormat) reject("its format is not {}", kFormat);
  if (const std::uint64_t version = whole_number(manifest, "version"); version != kVersion) {
    fail(ErrorCode::not_supported, "has version {}, and this library reads version {}", version,
         kVersion);
  }
  std::vector<ShardEntry> shards;
  for (const Json& shard : manifest.at("shards").get_ref<const Json::array_t&>()) {
    shards.push_back({shard.at("file").get<std::string>(), whole_number(shard, "rows"),
                      whole_number(shard, "bytes")});
  }
  check_entries(shards);
  return shards;
}

}  // namespace

void check_shard_name(std::string_view file) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/";
  const std::string enclosed = fmt::format("/{}/", file);
  if (file.find_first_not_of(kAllowed) != std::string_view::npos ||
      enclosed.find("//") != std::string::npos || enclosed.find("/.") != std::string::npos) {
    reject(
        "'{:.200}' does not name a file inside the folder: its parts may hold letters, digits and "
        "'._-', and not start with a dot",
        file);
  }
}

std::vector<ShardEntry> read_shard_manifest(const Input& input) {
  const std::uint64_t size = input.size().value();
  if (size > kMostBytes) input.damaged("a manifest is at most {} bytes long", kMostBytes);
  const SharedBytes fetched = input.fetch(Extent{0, size});
  const std::string_view text(reinterpret_cast<const char*>(fetched.bytes.data()), size);
  try {
    return entries_in(Json::parse(text));
  } catch (const Json::exception& error) {
    input.damaged("{:.300}", error.what());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_argument) input.damaged("{}", error.what());
    fail(error.code(), "{} {}", input.name(), error.what());
  }
}

void write_shard_manifest(std::span<const ShardEntry> shards, Sink& sink) {
  check_entries(shards);
  Json manifest{{"format", kFormat}, {"version", kVersion}};
  for (const ShardEntry& shard : shards) {
    manifest["shards"].push_back(
        {{"file", shard.file}, {"rows", shard.rows}, {"bytes", shard.bytes}});
  }
  const std::string text = manifest.dump(1) + '\n';
  if (text.size() > kMostBytes) reject("{} shards are too many for one manifest", shards.size());
  sink.write(std::as_bytes(std::span(text)));
}

}  // namespace nearmost
