#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/fail.h"
#include "io/file.h"
#include "nearmost/file_system.h"

namespace nearmost {
namespace {

[[noreturn]] void cannot(std::string_view action, const std::filesystem::path& path, int number) {
  const std::string subject = fmt::format("'{}'", path.string());
  errno = number;
  fail_from_errno(action, subject);
}

class LocalFile final : public WritableFile {
 public:
  LocalFile(const std::filesystem::path& path, int flags)
      : file_(path, O_WRONLY | flags), sink_(file_, file_.size()) {}

  void write(std::span<const std::byte> bytes) override { sink_.write(bytes); }
  void sync() override { file_.sync(); }

 private:
  File file_;
  FileSink sink_;
};

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<WritableFile> create(const Path& file) override {
    return std::make_unique<LocalFile>(file, O_CREAT | O_TRUNC);
  }

  std::unique_ptr<WritableFile> append(const Path& file) override {
    return std::make_unique<LocalFile>(file, 0);
  }

  std::shared_ptr<const RangeReader> read(const Path& file) override { return mapped_reader(file); }

  void rename(const Path& from, const Path& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) cannot("rename", from, errno);
  }

  void remove(const Path& path) override {
    if (std::remove(path.c_str()) != 0) cannot("remove", path, errno);
  }

  void create_folder(const Path& folder) override {
    std::error_code ignored;
    if (std::filesystem::is_directory(folder, ignored)) return;
    if (folder.has_relative_path()) create_folder(folder.parent_path());
    if (mkdir(folder.c_str(), 0777) != 0) {
      const int number = errno;
      if (!std::filesystem::is_directory(folder, ignored)) cannot("create", folder, number);
    }
    sync_folder(folder.parent_path());
  }

  std::vector<std::string> list(const Path& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) cannot("list", folder, error.value());
    return names;
  }

  void sync_folder(const Path& folder) override { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

  std::shared_ptr<void> try_lock(const Path& path) override {
    const File file(path, O_RDWR | O_CREAT);
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) return nullptr;
      cannot("lock", path, errno);
    }
    // The lock lasts as long as any reference to the open file. A forked child would inherit a
    // descriptor, and keep the lock after our death; it does not inherit this mapping.
    void* holder = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file.descriptor(), 0);
    if (holder == MAP_FAILED) cannot("lock", path, errno);
    madvise(holder, 1, MADV_DONTFORK);
    return {holder, [](void* mapped) { munmap(mapped, 1); }};
  }
};

}  // namespace

std::shared_ptr<FileSystem> local_file_system() { return std::make_shared<LocalFileSystem>(); }

}  // namespace nearmost
