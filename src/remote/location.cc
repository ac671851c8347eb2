#include "remote/location.h"

#include "io/atomic_file.h"
#include "nearmost/remote.h"

namespace nearmost {

std::shared_ptr<const RangeReader> reader_at_location(const std::filesystem::path& location) {
  return is_url(location.native()) ? url_reader(location.native()) : mapped_reader(location);
}

void write_to_location(const std::filesystem::path& location, FunctionRef<void(Sink&)> produce,
                       const std::stop_token& stop) {
  if (is_url(location.native())) {
    write_to_url(location.native(), produce, {}, {.stop = stop});
  } else {
    write_atomically(location, produce);
  }
}

}  // namespace nearmost
