#include "collection/folder.h"

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace nearmost {
namespace {

constexpr std::string_view kPrefix = "nm-";
constexpr std::size_t kLeastDigits = 8;
constexpr std::array<std::string_view, 4> kSuffixes = {".log", ".docs", ".index", ".invert"};

// Absolute, since the process may change its working folder while a handle is open.
std::filesystem::path resolved(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) reject("a path cannot hold a NUL byte");
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (error) reject("cannot resolve the path '{}': {}", path.string(), error.message());
  return whole.has_filename() ? whole : whole.parent_path();
}

}  // namespace

std::string file_name(std::uint64_t number, FileKind kind) {
  return fmt::format("{}{:0{}}{}", kPrefix, number, kLeastDigits,
                     kSuffixes.at(static_cast<std::size_t>(kind)));
}

bool is_data_file(std::string_view name) {
  if (!name.starts_with(kPrefix)) return false;
  const std::size_t end =
      std::min(name.find_first_not_of("0123456789", kPrefix.size()), name.size());
  return end >= kPrefix.size() + kLeastDigits &&
         std::ranges::find(kSuffixes, name.substr(end)) != kSuffixes.end();
}

void check_version(std::string_view file, std::uint64_t version) {
  if (version == kCollectionVersion) return;
  fail(ErrorCode::not_supported, "{} has format version {}, and this library reads version {}",
       file, version, kCollectionVersion);
}

Folder::Folder(const std::filesystem::path& path, std::shared_ptr<FileSystem> file_system,
               std::uint64_t max_buffer_size)
    : path_(resolved(path)),
      file_system_(file_system ? std::move(file_system) : local_file_system()),
      index_options_{.shared_sectors = sector_cache(max_buffer_size)} {}

std::vector<std::string> Folder::names() const {
  try {
    return file_system_->list(path_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return {};
  }
}

std::shared_ptr<void> Folder::lock() const {
  std::shared_ptr<void> held = file_system_->try_lock(*this / kLockName);
  if (!held) {
    fail(ErrorCode::unavailable,
         "the collection '{}' is in use by another writable handle; a read-only one may be opened",
         path_.string());
  }
  return held;
}

void Folder::check_unused() const {
  const std::vector<std::string> present = names();
  if (std::ranges::find(present, kManifestName) != present.end()) {
    fail(ErrorCode::already_exists, "there is a collection at '{}' already", path_.string());
  }
  for (const std::string& name : present) {
    // An interrupted create leaves these two.
    if (name == kLockName || name == kNextManifestName) continue;
    reject("the folder '{}' holds other files, such as '{}'", path_.string(), name);
  }
}

std::shared_ptr<void> Folder::claim() const {
  file_system_->create_folder(path_);
  check_unused();
  std::shared_ptr<void> held = lock();
  check_unused();
  return held;
}

void Folder::write(std::string_view name, FunctionRef<void(Sink&)> produce) const {
  const std::unique_ptr<WritableFile> file = file_system_->create(*this / name);
  produce(*file);
  file->sync();
}

void Folder::write_container(std::string_view name, ContainerContents contents, Job& job) const {
  contents.set("collection_version", kCollectionVersion);
  write(name, [&](Sink& sink) { nearmost::write_container(contents, sink, job); });
}

std::shared_ptr<const RangeReader> Folder::read(std::string_view name) const {
  try {
    return file_system_->read(*this / name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    fail(ErrorCode::data_loss, "'{}' is missing", (*this / name).string());
  }
}

std::shared_ptr<const Container> Folder::read_container(std::string_view name) const {
  const auto input = std::make_shared<const Input>(read(name));
  auto container =
      std::make_shared<Container>(input, input->fetch(Extent{0, kFileHeaderBytes}).bytes);
  check_version(input->name(), container->number("collection_version", 0, UINT64_MAX));
  return container;
}

void Folder::discard(std::string_view name) const noexcept {
  try {
    file_system_->remove(*this / name);
  } catch (...) {
    return;
  }
}

}  // namespace nearmost
