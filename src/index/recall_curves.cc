#include "index/recall_curves.h"

#include <algorithm>
#include <cmath>
#include <locale>
#include <sstream>

#include "io/container.h"

namespace nearmost {
namespace {

constexpr std::string_view kSourceKey = "recall.source";
constexpr std::string_view kRowsKey = "recall.rows";
constexpr std::string_view kCurvesKey = "recall.curves";
constexpr std::string_view kRemotenessKey = "recall.remoteness";
// A curve that reached the top is extended as far as this.
constexpr double kTopExtrapolatedRecall = 0.999;
constexpr double kMostEffort = INT32_MAX;

// Beyond 1, `share` extrapolates.
double blend(double low, double high, double share) { return low * std::pow(high / low, share); }

Effort blend(const Effort& low, const Effort& high, double share) {
  const bool both_refine = low.candidates != 0 && high.candidates != 0;
  return {blend(low.width, high.width, share), both_refine
                                                   ? blend(low.candidates, high.candidates, share)
                                                   : std::max(low.candidates, high.candidates)};
}

// Effort is close to a power of the odds of a miss.
double log_missed(double recall) { return std::log((1.001 - recall) / (recall + 0.001)); }

std::int64_t rounded_up(double effort, double most) {
  return static_cast<std::int64_t>(std::ceil(std::min(effort, most)));
}

std::istringstream stream_of(const std::string& text) {
  std::istringstream stream(text);
  // It would otherwise take a failed allocation for the end of its text.
  stream.exceptions(std::ios::badbit);
  stream.imbue(std::locale::classic());
  return stream;
}

bool is_sound(const RecallCurve& curve) {
  return curve.k >= 1 && !curve.points.empty() &&
         std::ranges::all_of(curve.points, [](const CurvePoint& point) {
           return point.effort.width >= 1 && point.effort.width <= kMostEffort &&
                  point.effort.candidates >= 0 && point.effort.candidates <= kMostEffort &&
                  point.recall >= 0 && point.recall <= 1;
         });
}

}  // namespace

void Effort::apply(const Engine& engine, SearchOptions& options) const {
  const SearchKind kind = engine.search_kind();
  options.width = std::monostate{};
  if (kind.probes_lists) options.width = Nprobe{rounded_up(width, kMostEffort)};
  if (kind.walks_graph) options.width = Ef{rounded_up(width, kMostResults)};
  if (kind.reads_sectors) options.width = ListSize{rounded_up(width, kMostResults)};
  if (engine.fidelity() != Fidelity::refinable || candidates == 0) return;
  // A caller who asks for refinement gets no less of it than without a target.
  if (kind.scales && !options.scale_factor) {
    const double scale = (std::ceil(candidates) + 0.5) / static_cast<double>(options.k);
    options.scale_factor = std::max(scale, options.refine ? kDefaultScaleFactor : 1);
  }
  options.refine = true;
}

TargetRules Effort::rules(const Engine& engine, std::size_t k, Remoteness remoteness) const {
  // On every set measured, a wider cap on the lists saved no more rows.
  TargetRules rules{.list_margin = static_cast<float>(width / 4), .remoteness = remoteness};
  // A walk for few results ends by its own query's distances, and so makes up for some remoteness.
  if (!engine.search_kind().probes_lists) {
    rules.leeway = std::pow(100 / std::clamp(static_cast<float>(k), 10.0F, 100.0F), 0.3F);
  }
  return rules;
}

std::optional<Effort> RecallCurve::effort_for(double target) const {
  if (target > kTopExtrapolatedRecall) return std::nullopt;
  const auto high =
      std::ranges::find_if(points, [&](const CurvePoint& point) { return point.recall >= target; });
  if (high == points.end()) {
    const CurvePoint& top = points.back();
    if (end != End::top) return std::nullopt;
    const double more = std::exp(0.6 * (log_missed(top.recall) - log_missed(target)));
    return Effort{more * top.effort.width, more * top.effort.candidates};
  }
  if (high == points.begin()) return high->effort;
  const CurvePoint& low = high[-1];
  return blend(low.effort, high->effort,
               (log_missed(target) - log_missed(low.recall)) /
                   (log_missed(high->recall) - log_missed(low.recall)));
}

RecallCurves RecallCurves::of(const Container& container) {
  const OptionMap& properties = container.properties();
  const auto source = properties.find(kSourceKey);
  const auto text = properties.find(kCurvesKey);
  if (source == properties.end() || text == properties.end()) return {};
  const bool is_users = source->second == to_string(CalibratedOn::queries);
  RecallCurves all{.source = is_users ? CalibratedOn::queries : CalibratedOn::rows,
                   .rows = container.number(kRowsKey, 1, INT64_MAX),
                   .curves = {}};
  if (const auto saved = properties.find(kRemotenessKey); saved != properties.end()) {
    auto& [start, power] = all.remoteness;
    if (!(stream_of(saved->second) >> start >> power) || start <= 0 || power <= 0) {
      container.input()->damaged("its {} cannot be read", kRemotenessKey);
    }
  }
  std::istringstream lines = stream_of(text->second);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream numbers = stream_of(line);
    RecallCurve curve;
    unsigned end = 0;
    numbers >> curve.k >> end;
    curve.end = static_cast<RecallCurve::End>(std::min(end, 2U));
    for (CurvePoint next; numbers >> next.effort.width >> next.effort.candidates >> next.recall;) {
      curve.points.push_back(next);
    }
    if (!numbers.eof() || !is_sound(curve) ||
        (!all.curves.empty() && curve.k <= all.curves.back().k)) {
      container.input()->damaged("its recall curves cannot be read");
    }
    all.curves.push_back(std::move(curve));
  }
  return all;
}

OptionMap RecallCurves::as_properties() const {
  if (curves.empty()) return {};
  std::string text;
  for (const RecallCurve& curve : curves) {
    text += fmt::format("{} {}", curve.k, static_cast<int>(curve.end));
    for (const auto& [effort, recall] : curve.points) {
      text += fmt::format(" {} {} {}", effort.width, effort.candidates, recall);
    }
    text += '\n';
  }
  OptionMap properties = {{std::string(kSourceKey), std::string(to_string(source))},
                          {std::string(kRowsKey), std::to_string(rows)},
                          {std::string(kCurvesKey), text}};
  if (remoteness.power != 0) {
    properties.emplace(kRemotenessKey, fmt::format("{} {}", remoteness.start, remoteness.power));
  }
  return properties;
}

std::pair<const RecallCurve*, const RecallCurve*> RecallCurves::around(double k) const {
  const RecallCurve* high = curves.data();
  while (high != &curves.back() && static_cast<double>(high->k) < k) ++high;
  const bool is_alone = high == curves.data() || static_cast<double>(high->k) == k;
  return {is_alone ? high : high - 1, high};
}

std::optional<Effort> RecallCurves::effort_for(double k, double target, double least_power) const {
  if (curves.empty()) return std::nullopt;
  const auto [low, high] = around(k);
  const std::optional<Effort> at_low = low->effort_for(target);
  const std::optional<Effort> at_high = low == high ? at_low : high->effort_for(target);
  if (!at_low || !at_high) return std::nullopt;
  const double beyond = k / static_cast<double>(high->k);
  if (low == high && beyond <= 1) return at_high;
  const double span = std::log(static_cast<double>(high->k) / static_cast<double>(low->k));
  if (beyond < 1) {
    // Candidates are blended as multiples of k, since one of the curves may refine none.
    return blend({at_low->width, at_low->candidates * k / static_cast<double>(low->k)},
                 {at_high->width, at_high->candidates * beyond}, 1 + std::log(beyond) / span);
  }
  const double power = low == high ? 1 : std::log(at_high->width / at_low->width) / span;
  return Effort{at_high->width * std::pow(beyond, std::clamp(power, least_power, 1.0)),
                at_high->candidates * beyond};
}

}  // namespace nearmost
