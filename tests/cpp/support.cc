#include "support.h"

#include <cmath>
#include <cstdlib>
#include <numbers>

#include "simd/targets.h"

#include <hwy/targets.h>

namespace nearmost::test {

float gaussian(Random& random) {
  const double radius = std::sqrt(-2 * std::log(random.unit()));
  return static_cast<float>(radius * std::cos(2 * std::numbers::pi * random.unit()));
}

std::vector<float> gaussians(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = gaussian(random);
  return values;
}

void on_each_target(const std::function<void()>& body) {
  // The portable kernels need no instruction set, whatever Highway's own build reports.
  const std::int64_t targets = (hwy::SupportedTargets() | HWY_EMU128) & HWY_TARGETS;
  for (std::int64_t left = targets; left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left & -left);
    SCOPED_TRACE(simd_level());
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

testing::AssertionResult fails_with(ErrorCode code, const std::string& text,
                                    const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

std::vector<std::byte> bytes_of(const Index& index) {
  ByteSink sink;
  index.save(sink);
  return sink.bytes;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "nearmost-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace nearmost::test
