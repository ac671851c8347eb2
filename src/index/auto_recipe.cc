#include "index/auto_recipe.h"

#include <algorithm>

#include "graph/probes.h"
#include "index/catalog.h"
#include "index/table_recipe.h"

namespace nearmost {
namespace {

constexpr std::size_t kSampleRows = 4096;
// Up to this many values, a scan is as quick as a walk.
constexpr double kMostValuesToScan = 1 << 18;
// A row costs a scan no less than one of this many values.
constexpr double kLeastRowCost = 64;
constexpr std::size_t kMostThinDimensions = 16;

// In how many directions the rows spread around each other: the squared distance to a row's n-th
// neighbour grows as n^(2 / that). It is 0 where the sample cannot tell.
double local_dimension(Rows sample, Metric metric, Job& job) {
  if (sample.count() < kSampleRows / 4) return 0;
  if (metric != Metric::cosine) metric = Metric::l2;
  const RowTable table({.dimension = sample.dimension, .metric = metric, .quantize = {}},
                       {std::as_bytes(sample.values), nullptr}, {}, job);
  const float growth = distance_growth(draw_probes(table.originals(), job), metric);
  return growth > 0 ? 2 / growth : 0;
}

class AutoRecipe final : public Recipe {
 public:
  explicit AutoRecipe(OptionReader& options)
      : dimension_(options.dimension()),
        metric_(options.metric()),
        budget_(options.memory_budget()),
        expected_rows_(options.number("expected-vector-count", 1).value_or(0)),
        choice_(choose(expected_rows_, 0)),
        chosen_(make_recipe(OptionReader(choice_))) {}

  std::size_t dimension() const override { return dimension_; }
  std::uint64_t estimate_size(std::uint64_t count) const override {
    return make_recipe(OptionReader(choose(count, 0)))->estimate_size(count);
  }
  void check_rows(Rows rows, Job& job) const override { chosen_->check_rows(rows, job); }

  std::size_t sample_size() const override { return kSampleRows; }
  void train(Rows sample, Job& job) override {
    // An index that starts empty is meant to grow.
    const std::uint64_t rows = sample.count() == 0 && expected_rows_ == 1 ? 0 : expected_rows_;
    choice_ =
        choose(rows, dimension_ <= kMostThinDimensions ? local_dimension(sample, metric_, job) : 0);
    chosen_ = make_recipe(OptionReader(choice_));
    chosen_->train(sample, job);
  }
  std::size_t shared_sample_size() const override { return chosen_->shared_sample_size(); }
  void train_shared(Rows sample, Job& job) override { chosen_->train_shared(sample, job); }

  Model model() const override { return chosen_->model(); }
  void settle(OptionMap& options) const override {
    options = choice_;
    chosen_->settle(options);
  }

  std::unique_ptr<Assembler> assembler() const override { return chosen_->assembler(); }
  std::shared_ptr<const Engine> build(Rows rows, Ids ids, Job& job) const override {
    return chosen_->build(rows, ids, job);
  }

 private:
  OptionMap type_for(double rows, double spread) const {
    const auto dimension = static_cast<double>(dimension_);
    const auto budget = static_cast<double>(budget_);
    if (rows * std::max(dimension, kLeastRowCost) <= kMostValuesToScan) return {{"type", "flat"}};
    OptionMap lists = {{"type", "ivf"}, {"expected-vector-count", fmt::format("{:.0f}", rows)}};
    // The nearest list or two then hold a query's neighbours, and short rows are quick to scan.
    const bool is_thin = spread > 0 && spread < 6;
    if (is_thin && 5 * dimension * rows <= budget) return lists;
    // Links and walking codes stay in memory, and the originals in a mapped file.
    if (rows * (200 + dimension / 2) <= budget) return {{"type", "vamana"}};
    // What its build keeps for each row, and its shortest codes.
    if (rows * (64 + dimension / 8) <= budget) return {{"type", "diskann"}};
    return lists;
  }

  OptionMap choose(std::uint64_t rows, double spread) const {
    OptionMap options =
        rows != 0 ? type_for(static_cast<double>(rows), spread) : OptionMap{{"type", "vamana"}};
    options["dimension"] = std::to_string(dimension_);
    options["metric"] = to_string(metric_);
    options["memory_budget"] = std::to_string(budget_);
    return options;
  }

  std::size_t dimension_;
  Metric metric_;
  std::uint64_t budget_;
  std::uint64_t expected_rows_;  // 0 if unknown
  OptionMap choice_;
  std::unique_ptr<Recipe> chosen_;
};

}  // namespace

std::unique_ptr<Recipe> auto_recipe(OptionReader& options) {
  return std::make_unique<AutoRecipe>(options);
}

}  // namespace nearmost
