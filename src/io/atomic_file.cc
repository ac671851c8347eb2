#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <random>

#include "base/fail.h"
#include "io/file.h"

namespace nearmost {
namespace {

void replace(const std::filesystem::path& target, FunctionRef<void(Sink&)> produce) {
  struct stat old{};
  const bool replacing = stat(target.c_str(), &old) == 0;
  if (replacing && !S_ISREG(old.st_mode)) reject("it exists and is not a regular file");

  const File folder(target.parent_path(), O_RDONLY | O_DIRECTORY);
  std::random_device entropy;
  const auto draft_path =
      target.parent_path() / fmt::format(".nearmost-{:08x}{:08x}.tmp", entropy(), entropy());
  const File draft(draft_path, O_WRONLY | O_CREAT | O_EXCL);
  try {
    if (replacing) fchmod(draft.descriptor(), old.st_mode & 0777);
    FileSink sink(draft, 0);
    produce(sink);
    draft.sync();
    if (std::rename(draft_path.c_str(), target.c_str()) != 0) {
      fail_from_errno("rename", draft.name());
    }
  } catch (...) {
    unlink(draft_path.c_str());
    throw;
  }
  folder.sync();
}

}  // namespace

void write_atomically(const std::filesystem::path& path, FunctionRef<void(Sink&)> produce) {
  if (path.native().find('\0') != std::string::npos) reject("a path cannot hold a NUL byte");
  operation(fmt::format("'{}'", path.string()), [&] {
    std::error_code error;
    auto target = std::filesystem::absolute(path, error);
    if (!error) target = std::filesystem::weakly_canonical(target, error);
    if (error) {
      errno = error.value();
      fail_from_errno("resolve", "the path");
    }
    replace(target, produce);
  });
}

}  // namespace nearmost
