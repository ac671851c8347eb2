#include "index/targeted_engine.h"

#include <algorithm>
#include <cmath>

#include "index/calibrator.h"

namespace nearmost {
namespace {

// An unquantised scan has nothing to choose, and nor has a sparse one: it loses next to nothing by
// rounding, and refines under an explicit target.
bool needs_no_curves(const Engine& engine) {
  const SearchKind kind = engine.search_kind();
  const bool is_scan = !kind.probes_lists && !kind.walks_graph && !kind.reads_sectors;
  return is_scan && (engine.fidelity() == Fidelity::exact || engine.is_sparse());
}

RecallCurves curves_from_rows(const Engine& engine, Job& job) {
  if (needs_no_curves(engine) || engine.is_paimon()) return {};
  try {
    return calibrate_on_rows(engine, job);
  } catch (const Error& error) {
    // Distances between rows may overflow where those from real queries don't.
    if (error.code() != ErrorCode::invalid_argument) throw;
    return {};
  }
}

class TargetedEngine final : public Engine {
 public:
  TargetedEngine(std::shared_ptr<const Engine> inner, RecallCurves curves)
      : inner_(std::move(inner)), curves_(std::move(curves)), kind_(inner_->search_kind()) {
    info_ = inner_->info();
    if (curves_.curves.empty()) return;
    info_.details["calibration"] = to_string(curves_.source);
    if (inner_->is_paimon()) return;
    if (const auto effort = effort_for(10, kDefaultRecall); effort && !width_name().empty()) {
      info_.details[std::string(width_name())] = fmt::format("{}", std::ceil(effort->width));
    }
  }

  SearchKind search_kind() const override { return kind_; }
  Fidelity fidelity() const override { return inner_->fidelity(); }
  bool is_paimon() const override { return inner_->is_paimon(); }
  float query_limit(const SearchOptions& options) const override {
    return inner_->query_limit(options);
  }

  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override {
    inner_->search(queries, resolved(queries, options, filter), filter, job);
  }
  void search_sparse(const SparseRows& vectors, QueryStates queries, const SearchOptions& options,
                     const RowFilter& filter, Job& job) const override {
    inner_->search_sparse(vectors, queries, resolved(queries, options, filter), filter, job);
  }
  GroupFill group_fill(const SearchOptions& options) const override {
    if (std::holds_alternative<Recall>(options.width)) reject("groups take no recall target");
    return inner_->group_fill(options);
  }

  void preload(Job& job) const override { inner_->preload(job); }
  Verified verify(Job& job) const override { return inner_->verify(job); }
  void write(Sink& sink, const OptionMap& notes, Job& job) const override {
    OptionMap all = curves_.as_properties();
    all.insert(notes.begin(), notes.end());
    inner_->write(sink, all, job);
  }
  std::vector<float> centroids() const override { return inner_->centroids(); }
  ListContents read_list(std::size_t list) const override { return inner_->read_list(list); }

  std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const override {
    return grown(inner_->with_rows(rows, ids, job), job);
  }
  std::shared_ptr<const Engine> with_sparse_rows(const SparseRows& rows, Ids ids,
                                                 Job& job) const override {
    return grown(inner_->with_sparse_rows(rows, ids, job), job);
  }
  std::shared_ptr<const Engine> calibrated_on(const SparseBuffer& queries, Ids truth,
                                              Job& job) const override {
    if (needs_no_curves(*inner_)) return with_curves(inner_, {});
    return with_curves(inner_, calibrate_on_queries(*inner_, queries, truth, job));
  }

 private:
  std::string_view width_name() const {
    if (kind_.probes_lists) return "nprobe";
    if (kind_.walks_graph) return "ef";
    return kind_.reads_sectors ? "list_size" : "";
  }

  // Rows cannot stand in for the caller's own queries, so those curves stay.
  std::shared_ptr<const Engine> grown(std::shared_ptr<const Engine> longer, Job& job) const {
    const bool is_stale =
        curves_.source != CalibratedOn::queries && 4 * longer->info().count >= 5 * curves_.rows;
    return is_stale ? calibrated(std::move(longer), job) : with_curves(std::move(longer), curves_);
  }

  std::optional<Effort> effort_for(double k, double target) const {
    std::optional<Effort> effort = curves_.effort_for(k, target, kind_.probes_lists ? 0.55 : 0.85);
    // Walks lengthen as a graph grows past its calibration.
    if (effort && !kind_.probes_lists) {
      effort->width *=
          std::pow(static_cast<double>(info_.count) / static_cast<double>(curves_.rows), 0.25);
    }
    return effort;
  }

  // What `effort` becomes under a filter that allows this share of the rows, and its rules.
  std::pair<Effort, TargetRules> under_filter(double share, std::size_t k, double target,
                                              Effort effort) const {
    const auto rules_now = [&] { return effort.rules(*inner_, k, curves_.remoteness); };
    if (share == 0 || share == 1) return {effort, rules_now()};
    // The allowed rows' first k lie among the first k / share of all the rows, on average. Those
    // that lie deeper lose more than the shallower ones gain, and few results vary the most.
    const double depth = 1 + (1.3 + 0.9 / static_cast<double>(k)) * (1 / share - 1);
    const Effort deep = effort_for(static_cast<double>(k) * depth, target)
                            .value_or(Effort{static_cast<double>(info_.count)});
    const double wider = std::max(effort.width, deep.width);
    if (kind_.probes_lists) effort.width = wider;
    TargetRules rules = rules_now();
    if (kind_.walks_graph) {
      // A walk finds out for itself how deep they lie.
      rules.width_power = static_cast<float>(
          std::clamp(std::log(wider / effort.width) / -std::log(share), 0.05, 1.0));
      // Without this, filtered walks fell up to 0.01 short of unfiltered ones.
      effort.width *= std::min(1.2, 1 / share);
    } else if (kind_.reads_sectors) {
      // A disk walk holds only allowed rows, so a filter also makes its query seem remote, and
      // reads grow with the product of both widenings. Where it has no remoteness, this must do for
      // both.
      rules.widening_cap = 3;
      effort.width *= curves_.remoteness.power != 0
                          ? std::min(std::pow(share, -0.2), 4.0)
                          : std::clamp(std::pow(share, -0.4), std::min(2.0, 1 / share), 4.0);
    }
    return {effort, rules};
  }

  // For a target that no measured effort reaches. Gives nothing where a scan is the way.
  std::optional<Effort> last_resort(const SearchOptions& options, double target) const {
    if (curves_.curves.empty()) return std::nullopt;
    const auto [low, high] = curves_.around(static_cast<double>(options.k));
    const RecallCurve& weaker =
        low->points.back().recall < high->points.back().recall ? *low : *high;
    const CurvePoint& top = weaker.points.back();
    const bool can_scan = fidelity() != Fidelity::lossy;
    if (can_scan && weaker.end != RecallCurve::End::widest) return std::nullopt;
    if (!std::holds_alternative<Recall>(options.width)) return top.effort;
    if (can_scan && target == 1) return std::nullopt;
    reject("recall {} is out of reach: this index reaches {} at k = {}. {}", target,
           std::min(top.recall, 0.999), weaker.k,
           can_scan ? "Ask for that, or for 1, which scans every row"
                    : "Ask for that, or build with more bits or a type that keeps the originals");
  }

  bool takes_default_target(const SearchOptions& options) const {
    // The scale factor is the only width that a flat index has.
    const bool has_width = options.width.index() != 0 ||
                           options.max_initial_filter_expansion_factor ||
                           (options.scale_factor && width_name().empty());
    return !has_width && !options.linear && !is_paimon();
  }

  SearchOptions resolved(QueryStates queries, SearchOptions options,
                         const RowFilter& filter) const {
    const auto* given = std::get_if<Recall>(&options.width);
    if (given == nullptr && !takes_default_target(options)) return options;
    if (is_paimon() && curves_.source == CalibratedOn::nothing) {
      fail(
          ErrorCode::failed_precondition,
          "an {} file has no room for a recall curve: call calibrate first, with typical queries{}",
          info_.type, fidelity() == Fidelity::lossy ? " and their true neighbours" : "");
    }
    if (needs_no_curves(*inner_)) {
      options.refine |= given != nullptr;
      return options;
    }
    const double target = given != nullptr ? given->target : kDefaultRecall;
    std::optional<Effort> effort = effort_for(static_cast<double>(options.k), target);
    const double share = effort ? filter.share_of(info_.count) : 1;
    if (!effort) effort = last_resort(options, target);
    const bool asked_to_refine = options.refine;
    if (effort) {
      const auto [widened, rules] = under_filter(share, options.k, target, *effort);
      widened.apply(*inner_, options);
      for (QueryState* state : queries) {
        state->rules = rules;
        state->stats.calibration = curves_.source;
      }
    } else {
      options.linear = options.refine = true;
    }
    // Groups are merged from several searches of the first stage.
    if (filter.positions != nullptr) options.refine = asked_to_refine;
    return options;
  }

  std::shared_ptr<const Engine> inner_;
  RecallCurves curves_;
  SearchKind kind_;
};

}  // namespace

std::shared_ptr<const Engine> with_curves(std::shared_ptr<const Engine> engine,
                                          RecallCurves curves) {
  return std::make_shared<TargetedEngine>(std::move(engine), std::move(curves));
}

std::shared_ptr<const Engine> calibrated(std::shared_ptr<const Engine> engine, Job& job) {
  RecallCurves curves = curves_from_rows(*engine, job);
  return with_curves(std::move(engine), std::move(curves));
}

}  // namespace nearmost
