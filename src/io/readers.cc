#include "io/readers.h"

#include <fcntl.h>

#include <algorithm>

#include "base/fail.h"

namespace nearmost {
namespace {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
constexpr int kReadOnly = O_RDONLY | O_NONBLOCK;

class MemoryReader : public RangeReader {
 public:
  MemoryReader(SharedBytes memory, std::string name)
      : memory_(std::move(memory)), name_(std::move(name)) {}

  void read(std::span<const ReadRange> ranges) const override {
    const std::size_t length = memory_.bytes.size();
    for (const auto& [offset, buffer] : ranges) {
      if (offset > length || buffer.size() > length - offset) {
        fail(ErrorCode::data_loss, "{} is cut short at byte {}", name_, length);
      }
      std::copy_n(memory_.bytes.data() + offset, buffer.size(), buffer.data());
    }
  }

  std::optional<std::uint64_t> size() const override { return memory_.bytes.size(); }
  std::span<const std::byte> view() const override { return memory_.bytes; }
  std::string name() const override { return name_; }

 private:
  SharedBytes memory_;
  std::string name_;
};

class FileReader : public RangeReader {
 public:
  explicit FileReader(File file) : file_(std::move(file)), size_(file_.size()) {}

  void read(std::span<const ReadRange> ranges) const override {
    for (const auto& [offset, buffer] : ranges) file_.read_at(offset, buffer);
  }

  std::optional<std::uint64_t> size() const override { return size_; }
  std::string name() const override { return file_.name(); }

 private:
  File file_;
  std::uint64_t size_;
};

template <class Reader>
class Local final : public Reader, public LocalOrigin {
 public:
  template <class... Args>
  explicit Local(const LocalOrigin& origin, Args&&... args)
      : Reader(std::forward<Args>(args)...), LocalOrigin(origin) {}
};

}  // namespace

LocalOrigin::LocalOrigin(const std::filesystem::path& path, const File& file)
    : path_(path), identity_(file.identity()) {}

std::optional<File> LocalOrigin::reopen() const {
  try {
    File file(path_, kReadOnly);
    if (file.identity() == identity_) return file;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
  return std::nullopt;
}

std::shared_ptr<RangeReader> reader_of(File file) {
  return std::make_shared<FileReader>(std::move(file));
}

std::shared_ptr<RangeReader> memory_reader(std::span<const std::byte> bytes,
                                           std::shared_ptr<const void> owner) {
  return std::make_shared<MemoryReader>(SharedBytes{bytes, std::move(owner)}, "the input");
}

std::shared_ptr<RangeReader> file_reader(const std::filesystem::path& path) {
  File file(path, kReadOnly);
  const LocalOrigin origin(path, file);
  return std::make_shared<Local<FileReader>>(origin, std::move(file));
}

std::shared_ptr<RangeReader> mapped_reader(const std::filesystem::path& path) {
  const File file(path, kReadOnly);
  return std::make_shared<Local<MemoryReader>>(LocalOrigin(path, file), file.map(), file.name());
}

}  // namespace nearmost
