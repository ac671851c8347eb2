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

}  // namespace
}  // namespace nearmost::test
