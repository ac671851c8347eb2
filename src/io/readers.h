#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "io/file.h"
#include "nearmost/io.h"

namespace nearmost {

// What a reader of a local file is too. A mapped one holds no descriptor, so it remembers how to
// get one.
class LocalOrigin {
 public:
  LocalOrigin(const std::filesystem::path& path, const File& file);
  virtual ~LocalOrigin() = default;

  // Nothing if its path has since been removed, or given to another file.
  std::optional<File> reopen() const;

 private:
  std::filesystem::path path_;
  File::Identity identity_;
};

std::shared_ptr<RangeReader> reader_of(File file);

}  // namespace nearmost
