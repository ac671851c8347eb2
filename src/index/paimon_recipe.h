#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "index/option_reader.h"
#include "index/recipe.h"
#include "ivf/list_spool.h"
#include "train/centroids.h"

namespace nearmost {

// What building any Paimon IVF file takes: the shared option keys, the coarse centroids, and
// assigning rows to lists.
class PaimonRecipe : public Recipe {
 public:
  explicit PaimonRecipe(OptionReader& options);

  std::size_t dimension() const override { return dimension_; }
  std::uint64_t estimate_size(std::uint64_t count) const override;
  void check_rows(Rows rows, Job& job) const override;
  std::size_t sample_size() const override;
  void train(Rows sample, Job& job) override;
  void adopt(Model& model) override;
  Model model() const override;
  void settle(OptionMap& options) const override;
  std::unique_ptr<Assembler> assembler() const override;
  std::shared_ptr<const Engine> build(Rows rows, Ids ids, Job& job) const override;

 protected:
  // The bytes of a row apart from its id, and those of the model apart from the centroids.
  virtual std::uint64_t row_bytes() const = 0;
  virtual std::uint64_t model_bytes(std::size_t /*lists*/) const { return 0; }
  virtual void write(ListSpool& rows, Sink& sink, Job& job) const = 0;

  // For the end of a subclass's constructor, once its sizes are known.
  void check_byte_limit() const;
  Metric metric() const { return metric_; }
  const Centroids& centroids() const { return *centroids_; }
  void set_centroids(std::vector<float> values);
  const std::optional<std::uint64_t>& byte_limit() const { return byte_limit_; }
  double target_recall() const { return target_recall_; }

 private:
  class ListAssembler;

  std::size_t list_count() const;
  std::uint64_t fixed_bytes(std::size_t lists) const;

  std::size_t dimension_;
  Metric metric_;
  std::optional<std::uint64_t> expected_count_;
  std::optional<std::uint64_t> nlist_;
  std::optional<std::uint64_t> byte_limit_;
  double target_recall_;
  std::size_t most_rows_per_centroid_;
  std::uint64_t memory_budget_;
  std::unique_ptr<const Centroids> centroids_;
};

}  // namespace nearmost
