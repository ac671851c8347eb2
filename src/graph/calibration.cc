#include "graph/calibration.h"

#include <algorithm>
#include <atomic>
#include <cmath>

namespace nearmost {

std::size_t calibrate_width(std::size_t probes, Job& job,
                            FunctionRef<std::size_t(std::size_t, std::size_t)> count_right) {
  // Above 0.95 by more than a hundred probes can err.
  constexpr double kRecall = 0.97;
  constexpr std::size_t kNarrowest = 24;
  constexpr std::size_t kWidest = 8192;
  std::size_t width = kNarrowest;
  for (; width < kWidest; width += width / 2) {
    std::atomic<std::size_t> right = 0;
    job.for_each(probes,
                 [&](std::size_t probe, std::size_t) { right += count_right(probe, width); });
    if (static_cast<double>(right) >= kRecall * static_cast<double>(probes * kProbeResults)) break;
  }
  return width;
}

std::size_t width_for(std::size_t k, std::size_t calibrated) {
  const double scale = std::sqrt(static_cast<double>(std::max(k, kProbeResults)) / kProbeResults);
  return std::max(k + k / 2, static_cast<std::size_t>(scale * static_cast<double>(calibrated)));
}

}  // namespace nearmost
