#include "io/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/fail.h"

namespace nearmost {
namespace {

void advise(std::span<const std::byte> mapped, int advice) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(mapped.data()) % getpagesize();
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): advice changes no byte of a mapped file
  madvise(const_cast<std::byte*>(mapped.data() - lead), lead + mapped.size(), advice);
}

}  // namespace

File::File(const std::filesystem::path& path, int flags)
    : descriptor_(-1), name_(fmt::format("'{}'", path.string())) {
  if (path.native().find('\0') != std::string::npos) reject("a path cannot hold a NUL byte");
  descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_from_errno("open", name_);
}

File File::temporary() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string name = "a temporary file in '" + folder + "'";
  std::string path = folder + "/nearmost-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_from_errno("create", name);
  unlink(path.c_str());
  return {descriptor, std::move(name)};
}

File File::duplicate() const {
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail_from_errno("duplicate", name_);
  return {copy, name_};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_from_errno("inspect", name_);
  if (S_ISDIR(status.st_mode)) reject("{} is a folder, not a file", name_);
  if (!S_ISREG(status.st_mode)) reject("{} is not a regular file", name_);
  return status.st_size;
}

File::Identity File::identity() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_from_errno("inspect", name_);
  return {status.st_dev, status.st_ino};
}

void File::prepare_for_scattered_reads(bool direct) const {
  // This clears O_NONBLOCK too, under which io_uring may decline to wait for the disk.
  if (fcntl(descriptor_, F_SETFL, direct ? O_DIRECT : 0) != 0) {
    if (errno != EINVAL) fail_from_errno("configure", name_);
    fail(ErrorCode::not_supported, "the file system of {} has no direct reads: unset direct_io",
         name_);
  }
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM);
}

void File::read_at(std::uint64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t got =
        pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_from_errno("read", name_);
    if (got == 0) fail(ErrorCode::data_loss, "{} is cut short before byte {}", name_, offset);
    buffer = buffer.subspan(got);
    offset += got;
  }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) fail_from_errno("write", name_);
    bytes = bytes.subspan(put);
    offset += put;
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail_from_errno("sync", name_);
}

SharedBytes File::map() const {
  const std::size_t length = size();
  if (length == 0) return {};
  void* start = mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (start == MAP_FAILED) fail_from_errno("map", name_);
  return {{static_cast<const std::byte*>(start), length},
          std::shared_ptr<void>(start, [length](void* mapped) { munmap(mapped, length); })};
}

void ask_for_pages(std::span<const std::byte> mapped) { advise(mapped, MADV_WILLNEED); }

void gather_into_huge_pages(std::span<const std::byte> mapped) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, which older headers lack and older kernels refuse
  advise(mapped, kCollapse);
}

void release_pages(std::span<const std::byte> mapped) { advise(mapped, MADV_DONTNEED); }

void FileSink::write(std::span<const std::byte> bytes) {
  constexpr std::uint64_t kWritebackStep = std::uint64_t{8} << 20;
  file_.write_at(written_, bytes);
  written_ += bytes.size();
  if (written_ - submitted_ < kWritebackStep) return;
  sync_file_range(file_.descriptor(), static_cast<off_t>(submitted_),
                  static_cast<off_t>(written_ - submitted_), SYNC_FILE_RANGE_WRITE);
  submitted_ = written_;
}

}  // namespace nearmost
