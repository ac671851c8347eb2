#include <algorithm>

#include "fuzz/targets.h"
#include "support.h"

namespace nearmost::test {
namespace {

TEST(Fuzz, EachTargetTakesItsSeedsAndRefusesNoise) {
  for (const FuzzTarget& target : fuzz_targets()) {
    SCOPED_TRACE(target.name);
    for (const Bytes& seed : target.seeds()) EXPECT_NO_THROW(target.use(seed));
    EXPECT_FALSE(target.takes(Bytes(100, std::byte{'('})));
  }
}

// Each file is named for its target, and once crashed it.
TEST(Fuzz, EachFindingIsRefused) {
  const std::vector<FuzzTarget> targets = fuzz_targets();
  for (const auto& file : std::filesystem::directory_iterator(NEARMOST_FUZZ_FINDINGS)) {
    const std::string name = file.path().filename();
    const auto target =
        std::ranges::find(targets, name.substr(0, name.find('-')), &FuzzTarget::name);
    ASSERT_NE(target, targets.end()) << name;
    EXPECT_FALSE(target->takes(mapped_reader(file.path())->view())) << name;
  }
}

}  // namespace
}  // namespace nearmost::test
