#include "remote/location.h"

#include "io/atomic_file.h"

namespace nearmost {

std::shared_ptr<const RangeReader> reader_at_location(const std::filesystem::path& location) {
  return mapped_reader(location);
}

void write_to_location(const std::filesystem::path& location, FunctionRef<void(Sink&)> produce) {
  write_atomically(location, produce);
}

}  // namespace nearmost
