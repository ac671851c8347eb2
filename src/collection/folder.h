#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "io/container.h"
#include "nearmost/file_system.h"

namespace nearmost {

inline constexpr std::string_view kManifestName = "MANIFEST";
inline constexpr std::string_view kNextManifestName = "MANIFEST.new";
inline constexpr std::string_view kLockName = "LOCK";
// Of the manifest, the document files, the invert files and the logs.
inline constexpr std::uint32_t kCollectionVersion = 1;

enum class FileKind : std::uint8_t { log, docs, index, invert };

std::string file_name(std::uint64_t number, FileKind kind);
// Whether file_name() could have made it.
bool is_data_file(std::string_view name);
void check_version(std::string_view file, std::uint64_t version);

// A collection's folder, reached through its file system.
class Folder {
 public:
  // A null file system means the local one.
  Folder(const std::filesystem::path& path, std::shared_ptr<FileSystem> file_system,
         std::uint64_t max_buffer_size = 0);

  const std::filesystem::path& path() const { return path_; }
  const std::shared_ptr<FileSystem>& file_system() const { return file_system_; }
  // What its index files are opened with.
  const OpenOptions& index_options() const { return index_options_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  // Empty if the folder doesn't exist.
  std::vector<std::string> names() const;
  // Fails with `unavailable` if a writable handle is open.
  std::shared_ptr<void> lock() const;
  // Creates and locks it for a new collection. It must hold no one else's files.
  std::shared_ptr<void> claim() const;

  // The file's contents are durable on return, but not yet its name.
  void write(std::string_view name, FunctionRef<void(Sink&)> produce) const;
  void write_container(std::string_view name, ContainerContents contents, Job& job) const;
  // A file that is missing is data_loss.
  std::shared_ptr<const RangeReader> read(std::string_view name) const;
  std::shared_ptr<const Container> read_container(std::string_view name) const;
  // For a file that nothing needs: if it stays, the next open removes it.
  void discard(std::string_view name) const noexcept;
  void sync() const { file_system_->sync_folder(path_); }

 private:
  void check_unused() const;

  std::filesystem::path path_;
  std::shared_ptr<FileSystem> file_system_;
  OpenOptions index_options_;
};

}  // namespace nearmost
