#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace nearmost {

// Queries that are far from their neighbours, as those unlike the rows are, miss more of them. So a
// walk widens with its *reach*: the estimated distance of its fifth nearest node.
struct Remoteness {
  static constexpr std::size_t kReachIndex = 4;

  // Beyond `start`, the width grows as this power of the reach.
  float start = 0;
  float power = 0;

  // A slight widening is not worth going over the nodes again, and gives 1 too.
  double widening_at(float reach) const {
    const double widening = reach > start && power != 0 ? std::pow(reach / start, power) : 1;
    return widening < 1.3 ? 1 : std::min(widening, 5.0);
  }
};

// What a recall target asks of a search, beyond its width.
struct TargetRules {
  // With this, nprobe is only a cap. See probe_lists().
  float list_margin = 0;
  // The power of its depth by which a filtered walk widens, or 0 if that was not measured.
  float width_power = 0;
  Remoteness remoteness{};
};

}  // namespace nearmost
