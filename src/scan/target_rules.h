#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace nearmost {

// Queries that are far from their neighbours, as those unlike the rows are, miss more of them. So a
// search widens with its *reach*. For a walk that is the estimated distance of its fifth nearest
// node, and for lists it is how slowly the centroids recede.
struct Remoteness {
  static constexpr std::size_t kReachIndex = 4;
  static constexpr std::size_t kListsRanked = 17;

  // Beyond `start`, the width grows as this power of the reach.
  float start = 0;
  float power = 0;
};

// What a recall target asks of a search, beyond its width.
struct TargetRules {
  // With this, nprobe is only a cap. See probe_lists().
  float list_margin = 0;
  // A filtered walk widens by this power of the rows for each allowed one. 0 if not measured.
  float width_power = 0;
  Remoteness remoteness{};
  // A search may be this many times too narrow for its reach before it widens.
  float leeway = 1;
  float widening_cap = 5;

  double most_widening() const { return remoteness.power == 0 ? 1 : widening_cap; }

  // A slight widening is not worth a second start, and gives 1 too.
  double widening_at(float reach) const {
    const auto [start, power] = remoteness;
    const double widening =
        reach > start && power != 0 ? std::pow(reach / start, power) / leeway : 1;
    return widening < 1.3 ? 1 : std::min(widening, most_widening());
  }
};

}  // namespace nearmost
