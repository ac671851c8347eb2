#include "index/paimon_recipe.h"

#include <algorithm>

#include "index/catalog.h"
#include "index/given_model.h"
#include "io/container.h"
#include "io/output.h"
#include "ivf/probe.h"
#include "paimon/list_ids.h"
#include "paimon/list_table.h"
#include "store/row_format.h"
#include "train/kmeans.h"

namespace nearmost {
namespace {

void check_model_size(std::uint64_t centroid_values) {
  if (centroid_values > paimon::kMostModelElements) {
    reject("nlist x dimension must not exceed {}", paimon::kMostModelElements);
  }
}

}  // namespace

class PaimonRecipe::ListAssembler final : public Assembler {
 public:
  explicit ListAssembler(const PaimonRecipe& recipe)
      : recipe_(recipe),
        spool_(recipe.centroids().count(), recipe.dimension_, recipe.memory_budget_) {}

  void add(Ids ids, Rows rows, Job& job) override {
    spool_.add(ids, recipe_.centroids().assign(rows, job), rows, job);
  }
  void write(Sink& sink, Job& job) override { recipe_.write(spool_, sink, job); }

 private:
  const PaimonRecipe& recipe_;
  ListSpool spool_;
};

PaimonRecipe::PaimonRecipe(OptionReader& options)
    : dimension_(options.dimension()),
      metric_(options.metric()),
      expected_count_(options.number("expected-vector-count", 1)),
      nlist_(options.number("nlist", 1, INT32_MAX)),
      byte_limit_(options.number("max-bytes-per-vector", 1)),
      target_recall_(options.real("target-recall", 0, 1).value_or(0)),
      most_rows_per_centroid_(options.number("ivf.train.max-points-per-centroid", 1).value_or(256)),
      memory_budget_(options.memory_budget()) {
  if (metric_ == Metric::mips_l2) reject("Paimon's files have no metric mips_l2");
  // These are checked and change nothing here. Assignment is always exact.
  options.choice("deployment-profile",
                 {"memory", "local", "local_storage", "remote", "remote_storage", "object_store"});
  options.choice("ivf.coarse-assignment", {"exact"});
  if (!nlist_ && expected_count_) nlist_ = automatic_nlist(*expected_count_);
  check_model_size(nlist_.value_or(1) * dimension_);
}

std::size_t PaimonRecipe::list_count() const {
  if (!nlist_) reject("give nlist, or expected-vector-count so that it can be chosen");
  return *nlist_;
}

std::uint64_t PaimonRecipe::fixed_bytes(std::size_t lists) const {
  return lists * (dimension_ * sizeof(float) + 24) + model_bytes(lists);
}

std::uint64_t PaimonRecipe::estimate_size(std::uint64_t count) const {
  return checked_sum(kFileHeaderBytes + fixed_bytes(nlist_.value_or(automatic_nlist(count))),
                     checked_product(count, row_bytes() + paimon::kMostBytesPerId));
}

void PaimonRecipe::check_byte_limit() const {
  const std::uint64_t needed =
      row_bytes() + paimon::kMostBytesPerId +
      (expected_count_ ? ceil_div(fixed_bytes(list_count()), *expected_count_) : 0);
  if (byte_limit_ && needed > *byte_limit_) {
    reject("max-bytes-per-vector is {}, but this index needs {}", *byte_limit_, needed);
  }
}

void PaimonRecipe::check_rows(Rows rows, Job& job) const {
  check_values(rows, dimension_, "row", job);
}

std::size_t PaimonRecipe::sample_size() const {
  return std::max<std::size_t>(65536, 64 * list_count());
}

void PaimonRecipe::train(Rows sample, Job& job) {
  set_centroids(train_kmeans(sample,
                             {.clusters = list_count(),
                              .most_rows_per_cluster = most_rows_per_centroid_,
                              .unit = metric_ == Metric::cosine},
                             job));
}

void PaimonRecipe::adopt(Model& model) {
  std::vector<float> given = take_centroids(model, nlist_, dimension_);
  check_model_size(given.size());
  set_centroids(std::move(given));
}

Model PaimonRecipe::model() const {
  const auto values = centroids().rows().values;
  return {{"centroids", std::vector(values.begin(), values.end())}};
}

void PaimonRecipe::settle(OptionMap& options) const {
  set_option(options, "nlist", std::to_string(list_count()));
}

void PaimonRecipe::set_centroids(std::vector<float> values) {
  centroids_ =
      std::make_unique<Centroids>(centroids_for_rows(std::move(values), dimension_, metric_));
  nlist_ = centroids_->count();
}

std::unique_ptr<Assembler> PaimonRecipe::assembler() const {
  return std::make_unique<ListAssembler>(*this);
}

std::shared_ptr<const Engine> PaimonRecipe::build(Rows rows, Ids ids, Job& job) const {
  Spool file(memory_budget_,
             estimate_size(rows.count()) + list_count() * sizeof(paimon::ListEntry));
  {
    ListSpool spool(list_count(), dimension_, memory_budget_);
    spool.borrow(ids_or_positions(ids, rows.count(), 0), centroids().assign(rows, job), rows);
    write(spool, file, job);
  }
  const SharedBytes bytes = file.contents();
  return open_engine(memory_reader(bytes.bytes, bytes.owner), {.memory_budget = memory_budget_});
}

}  // namespace nearmost
