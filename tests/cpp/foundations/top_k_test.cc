#include "rank/top_k.h"

#include <cfloat>
#include <cmath>

#include "support.h"

namespace nearmost::test {
namespace {

TEST(TopK, SortsAnySpreadOfDistancesByDistanceThenId) {
  const std::vector<float (*)(float)> spreads = {[](float x) { return x; },
                                                 [](float x) { return std::round(x); },
                                                 [](float) { return 1.0F; },
                                                 [](float x) { return x * FLT_TRUE_MIN; },
                                                 [](float x) {
                                                   return x > 1 ? FLT_MAX : x < -1 ? -FLT_MAX : x;
                                                 },
                                                 [](float x) { return x > 1 ? kInfinity : x; }};
  for (const auto spread : spreads) {
    for (const std::size_t k : {1, 16, 17, 700}) {
      TopK best;
      best.reset(k);
      std::vector<Hit> all;
      for (const float value : gaussians(800, k)) {
        best.offer(all.emplace_back(Hit{spread(value), 0, 800 - std::ssize(all)}));
      }
      std::sort(all.begin(), all.end());
      EXPECT_TRUE(std::ranges::equal(best.sort(), std::span(all).first(k), {}, &Hit::id, &Hit::id));
    }
  }
}

}  // namespace
}  // namespace nearmost::test
