#include "index/calibrator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "index/probe_set.h"

namespace nearmost {
namespace {

constexpr std::array<std::size_t, 3> kMeasuredKs = {1, 10, 100};
constexpr std::uint64_t kMostRowsToScan = 1000;
constexpr double kWidestWalk = 8192;
constexpr double kTopRecall = 0.997;

std::vector<std::uint32_t> numbers(std::size_t begin, std::size_t end) {
  std::vector<std::uint32_t> all(end - begin);
  std::iota(all.begin(), all.end(), begin);
  return all;
}

auto with_effort(const Engine& engine, Effort effort, std::size_t k, Remoteness remoteness = {}) {
  return [&engine, effort, k, remoteness](SearchOptions& options, QueryStates queries) {
    // A row that finds itself or its copies loses candidates to them.
    Effort own = effort;
    if (own.candidates != 0) own.candidates += static_cast<double>(options.k - k);
    own.apply(engine, options);
    const TargetRules rules = own.rules(engine, k, remoteness);
    for (QueryState* state : queries) state->rules = rules;
  };
}

// Climbs a ladder of efforts for one k, on the first few probes.
class Ladder {
 public:
  Ladder(const Engine& engine, const ProbeSet& probes, std::size_t count, std::size_t k, Job& job)
      : engine_(engine),
        probes_(probes),
        used_(probes.usable(count)),
        k_(k),
        job_(job),
        kind_(engine.search_kind()) {}

  RecallCurve climb() const {
    const auto k = static_cast<double>(k_);
    const auto rows = static_cast<double>(engine_.info().count);
    Step step{.effort = {walks() ? std::max(k, 4.0) : 1},
              .right = std::vector<std::size_t>(probes_.size())};
    RecallCurve curve{.k = k_, .points = {}};
    for (Effort effort = step.effort;;) {
      step = measured(step, effort);
      const bool is_widest = step.effort.width >= widest();
      while (const std::optional<Effort> finer = with_more_refined(step)) {
        Step next = measured(step, *finer);
        // Originals are dear to read, so they must mend a fair share of what is missed.
        if (!is_widest && next.recall - step.recall < 0.1 * (1 - step.recall)) break;
        add_point(step, curve);
        step = std::move(next);
      }
      add_point(step, curve);
      // A walk in memory pays several times as much for a row as a scan does.
      const bool scan_is_cheaper = kind_.walks_graph ? step.rows_scanned > rows / 2 : is_widest;
      if (scan_is_cheaper) curve.end = RecallCurve::End::scan;
      if (step.recall >= kTopRecall) curve.end = RecallCurve::End::top;
      if (curve.end != RecallCurve::End::widest || is_widest) return curve;
      // For rows, recall follows the width of lists smoothly enough for longer strides, as it does
      // any width near its top.
      const double stride = !walks() && probes_.are_rows() ? 2.5 : step.recall > 0.98 ? 2 : 1.5;
      effort = {std::min(std::ceil(stride * effort.width), widest()), step.effort.candidates};
    }
  }

 private:
  struct Step {
    Effort effort;
    std::vector<std::size_t> right;  // for each probe
    double recall = 0;
    double assured_recall = 0;
    double rows_scanned = 0;
  };

  bool walks() const { return kind_.walks_graph || kind_.reads_sectors; }

  double widest() const {
    if (walks()) return kWidestWalk;
    // The margin leaves out no list at four times their number.
    return kind_.probes_lists ? 4 * std::stod(engine_.info().details.at("nlist")) : 1;
  }

  std::optional<Effort> with_more_refined(const Step& step) const {
    const double width = step.effort.width;
    const double candidates = step.effort.candidates;
    if (engine_.fidelity() != Fidelity::refinable || step.recall >= kTopRecall) {
      return std::nullopt;
    }
    if (candidates == 0) return Effort{width, std::ceil(1.5 * static_cast<double>(k_))};
    if (!kind_.scales || 16 * candidates > static_cast<double>(engine_.info().count)) {
      return std::nullopt;
    }
    return Effort{width, 2 * candidates};
  }

  // A probe that had all its neighbours with less effort is taken to keep them. Among estimates,
  // though, further rows may push them out, until most of the near rows have been seen.
  Step measured(const Step& before, Effort effort) const {
    Step step{.effort = effort, .right = before.right};
    std::vector<std::uint32_t> lacking = used_;
    if (engine_.fidelity() == Fidelity::exact || before.recall > 0.93 ||
        effort.width == before.effort.width) {
      std::erase_if(lacking, [&](std::uint32_t probe) { return step.right[probe] == k_; });
    }
    const auto outcomes =
        probes_.judge(lacking, k_, with_effort(engine_, effort, k_, probes_.remoteness()), job_);
    for (const std::uint32_t probe : lacking) {
      step.right[probe] = outcomes[probe].right;
      step.rows_scanned += static_cast<double>(outcomes[probe].rows_scanned) / lacking.size();
    }
    double squares = 0;
    for (const std::uint32_t probe : used_) {
      const double share = static_cast<double>(step.right[probe]) / static_cast<double>(k_);
      step.recall += share;
      squares += share * share;
    }
    const auto count = static_cast<double>(used_.size());
    step.recall /= count;
    // Probes that all succeed don't prove that every query would.
    const double unseen = 3 / static_cast<double>(k_);
    const double variance = (squares + unseen) / count - step.recall * step.recall;
    // Two standard errors must not take real recall more than 0.01 below what is promised. Recall
    // varies more than a sample shows for a caller who calibrates, whose queries are odd, and for
    // walks short of their top, which can lose all of a query's neighbours at once.
    const bool is_steady = probes_.are_rows() && (!walks() || step.recall > 0.98);
    const double doubt =
        std::max(0.0, 2 * std::sqrt(variance / count) - (is_steady ? 0.01 : 0.003));
    step.assured_recall = std::max(0.0, std::floor(1e4 * (step.recall - doubt)) / 1e4);
    return step;
  }

  // A step that gains nothing is kept, since the next gain lies beyond it.
  static void add_point(const Step& step, RecallCurve& curve) {
    const double before = curve.points.empty() ? 0 : curve.points.back().recall;
    curve.points.push_back({step.effort, std::max(step.assured_recall, before)});
  }

  const Engine& engine_;
  const ProbeSet& probes_;
  std::vector<std::uint32_t> used_;
  std::size_t k_;
  Job& job_;
  SearchKind kind_;
};

void learn_exactly(const Engine& engine, ProbeSet& probes, std::span<const std::uint32_t> which,
                   std::size_t k, Job& job) {
  // The lists that this loads serve the searches that follow.
  const bool by_lists = engine.search_kind().probes_lists && engine.fidelity() == Fidelity::exact;
  const std::shared_ptr<const Engine> twin = by_lists ? nullptr : engine.exact_twin();
  const auto exactly = [&](SearchOptions& options, QueryStates /*queries*/) {
    if (by_lists) options.width = Nprobe{INT32_MAX};
    options.linear = !by_lists && !engine.is_sparse();
    options.refine = true;
  };
  probes.learn_truth(twin ? *twin : engine, which, k, exactly, job);
}

// Rows with near copies find those at any width, unlike real queries. On the sets measured, a tenth
// of the results never needs less than `share` of the width.
void hold_up(RecallCurve& curve, const RecallCurve& tenfold, double share) {
  // Lower targets get points of their own, or they would be held up as far as the first point is.
  const CurvePoint first = curve.points.front();
  std::vector<CurvePoint> lower;
  for (const CurvePoint& point : tenfold.points) {
    if (point.recall < first.recall) lower.push_back({first.effort, point.recall});
  }
  curve.points.insert(curve.points.begin(), lower.begin(), lower.end());
  for (CurvePoint& point : curve.points) {
    const Effort effort = tenfold.effort_for(point.recall).value_or(tenfold.points.back().effort);
    point.effort.width = std::max(point.effort.width, std::floor(share * effort.width));
  }
}

}  // namespace

// Only the probes for the largest k are searched exactly. A search that finds nearly all of their
// hundred neighbours then stands in for the truth about the first ten of many more.
RecallCurves calibrate_on_rows(const Engine& engine, Job& job) {
  constexpr std::size_t kExactProbes = 64;
  constexpr std::size_t kLeastProbes = 8;
  constexpr double kOracleRecall = 0.995;
  const auto [one, ten, hundred] = kMeasuredKs;
  const std::uint64_t rows = engine.info().count;
  if (rows <= kMostRowsToScan) return {};
  job.begin("calibrating", 0);
  ProbeSet probes = ProbeSet::of_rows(engine, job);
  learn_exactly(engine, probes, numbers(0, kExactProbes), hundred, job);
  // A disk index keeps to a budget, half of which its codes are about to take.
  if (engine.search_kind().reads_sectors) release_freed_memory();
  // Without curves, searches scan.
  if (probes.usable(kExactProbes).size() < kLeastProbes) return {};
  const SearchKind kind = engine.search_kind();
  if (kind.walks_graph || kind.reads_sectors) {
    probes.measure_remoteness(kExactProbes, ten, with_effort(engine, {.width = 48}, ten), job);
  } else if (kind.probes_lists) {
    probes.measure_remoteness(256, one,
                              with_effort(engine, {.width = Remoteness::kListsRanked}, one), job);
  }
  RecallCurve widest = Ladder(engine, probes, kExactProbes, hundred, job).climb();
  const std::vector<std::uint32_t> others = numbers(kExactProbes, probes.size());
  if (const std::optional<Effort> effort = widest.effort_for(kOracleRecall)) {
    const Effort refined{effort->width, std::max<double>(effort->candidates, hundred)};
    probes.learn_truth(engine, others, ten, with_effort(engine, refined, ten), job);
  } else {
    learn_exactly(engine, probes, others, ten, job);
  }
  RecallCurve middle = Ladder(engine, probes, 384, ten, job).climb();
  RecallCurve narrowest = Ladder(engine, probes, probes.size(), one, job).climb();
  // A walk for a hundred results is at least that wide, however easy they are to find.
  hold_up(middle, widest, kind.probes_lists ? 0.3 : 0.1);
  // A disk walk spends by its width over k.
  hold_up(narrowest, middle, kind.reads_sectors ? 0.2 : 0.5);
  return {CalibratedOn::rows,
          rows,
          {std::move(narrowest), std::move(middle), std::move(widest)},
          probes.remoteness()};
}

RecallCurves calibrate_on_queries(const Engine& engine, const SparseBuffer& queries, Ids truth,
                                  Job& job) {
  // Fewer could not even tell a recall of 0.9 from 1.
  constexpr std::size_t kLeastQueries = 20;
  ProbeSet probes(engine, queries);
  if (probes.size() < kLeastQueries) {
    reject("it needs at least {} queries, not {}; a few hundred are better", kLeastQueries,
           probes.size());
  }
  if (truth.size() % probes.size() != 0) {
    reject("there are {} true ids, which is not a row for each of {} queries", truth.size(),
           probes.size());
  }
  if (truth.empty() && engine.fidelity() == Fidelity::lossy) {
    reject("an {} file holds no original vectors, so give each query's true neighbours as truth",
           engine.info().type);
  }
  RecallCurves measured{CalibratedOn::queries, engine.info().count, {}};
  const std::size_t known = std::min<std::uint64_t>(
      {kMeasuredKs.back(), measured.rows, truth.empty() ? SIZE_MAX : truth.size() / probes.size()});
  if (known == 0) return measured;
  job.begin("calibrating", 0);
  if (truth.empty()) {
    learn_exactly(engine, probes, numbers(0, probes.size()), known, job);
  } else {
    probes.adopt_truth(truth);
  }
  for (const std::size_t usual : kMeasuredKs) {
    const std::size_t k = std::min(usual, known);
    // More results a query make its recall steadier.
    measured.curves.push_back(Ladder(engine, probes, k <= 10 ? 4096 : 1024, k, job).climb());
    if (k == known) break;
  }
  if (!truth.empty() && measured.curves.back().points.back().recall < 0.02) {
    reject("even the widest search finds hardly any of truth: it must hold the rows' ids");
  }
  return measured;
}

}  // namespace nearmost
