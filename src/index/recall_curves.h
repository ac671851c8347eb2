#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "index/engine.h"

namespace nearmost {

class Container;

// How hard a search works. Fractions are rounded up.
struct Effort {
  double width = 1;  // nprobe, ef or list_size
  // How many are refined, or 0. Only types with a scale_factor heed the number.
  double candidates = 0;

  // Sets the width and the refinement of `options`, whose k is the one to search for.
  void apply(const Engine& engine, SearchOptions& options) const;
  // The part of it that lies in the queries' states.
  TargetRules rules(const Engine& engine, std::size_t k, Remoteness remoteness) const;
};

struct CurvePoint {
  Effort effort;
  double recall = 0;
};

// Recall at one k. Effort and recall both rise along it.
struct RecallCurve {
  std::size_t k = 0;
  std::vector<CurvePoint> points;
  // Why it was measured no further.
  enum class End : std::uint8_t {
    top,     // the probes found nearly everything
    scan,    // the next step would have cost as much as an exact search
    widest,  // there is no next step
  };
  End end = End::widest;

  // The least effort that reaches the target, if any does.
  std::optional<Effort> effort_for(double target) const;
};

// What a calibration measured.
struct RecallCurves {
  CalibratedOn source = CalibratedOn::nothing;
  std::uint64_t rows = 0;           // in the index at the time
  std::vector<RecallCurve> curves;  // by rising k
  Remoteness remoteness{};          // the curves were measured with it

  static RecallCurves of(const Container& container);
  OptionMap as_properties() const;

  // The two curves nearest to k. They are the same one if k was measured, or if there is no other.
  std::pair<const RecallCurve*, const RecallCurve*> around(double k) const;
  // Between the measured values of k, effort follows a power of k. Beyond them that power is at
  // least `least_power`.
  std::optional<Effort> effort_for(double k, double target, double least_power) const;
};

}  // namespace nearmost
