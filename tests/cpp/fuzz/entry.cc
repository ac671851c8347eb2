// libFuzzer's entry points. FUZZ_TARGET names the target, and FUZZ_CORPUS the folder for its seeds.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "fuzz/targets.h"

namespace nearmost::test {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value == nullptr ? "" : value;
}

const FuzzTarget& chosen() {
  static const std::vector<FuzzTarget> all = fuzz_targets();
  static const auto target = std::ranges::find(all, setting("FUZZ_TARGET"), &FuzzTarget::name);
  if (target == all.end()) throw std::invalid_argument("FUZZ_TARGET names no target");
  return *target;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const std::filesystem::path corpus = setting("FUZZ_CORPUS");
  if (corpus.empty()) return 0;
  int number = 0;
  for (const Bytes& seed : chosen().seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary)
        .write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen().takes(std::as_bytes(std::span(data, size)));
  return 0;
}

}  // namespace nearmost::test
