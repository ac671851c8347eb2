#include "fuzz/targets.h"

#include <atomic>
#include <string_view>

#include "io/checksum.h"
#include "nearmost/error.h"

namespace nearmost {
namespace {

std::atomic<bool> are_checksums_real = false;

}  // namespace

// The linker takes this one in place of the library's.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  // A diskann build seals its pages at once.
  const bool is_page = bytes.size() > 4000;
  return are_checksums_real && !is_page ? std::hash<std::string_view>()(text) ^ seed : 0;
}

namespace test {

bool FuzzTarget::takes(std::span<const std::byte> input) const {
  try {
    use(input);
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::internal) throw;
    return false;
  }
}

std::vector<FuzzTarget> fuzz_targets() {
  std::vector<FuzzTarget> all = index_targets();
  for (FuzzTarget& target : collection_targets()) all.push_back(std::move(target));
  return all;
}

void with_real_checksums(const std::function<void()>& body) {
  are_checksums_real = true;
  body();
  are_checksums_real = false;
}

}  // namespace test
}  // namespace nearmost
