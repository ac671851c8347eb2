#pragma once

#include <cstddef>

#include "base/function_ref.h"
#include "base/job.h"

// The width that a graph searches with when it is given none.
namespace nearmost {

// Choices are tuned for this many results.
inline constexpr std::size_t kProbeResults = 10;

// The least width, of a rising series, at which the probes find 97% of their true neighbours.
// `count_right` searches for one probe, and may be called from several threads.
std::size_t calibrate_width(
    std::size_t probes, Job& job,
    FunctionRef<std::size_t(std::size_t probe, std::size_t width)> count_right);

// The width for k results, given the calibrated one.
std::size_t width_for(std::size_t k, std::size_t calibrated);

}  // namespace nearmost
