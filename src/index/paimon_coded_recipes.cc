#include "index/paimon_coded_recipes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "codec/linear_map.h"
#include "index/given_model.h"
#include "index/paimon_recipe.h"
#include "paimon/ivf_pq.h"
#include "paimon/ivf_rq.h"
#include "paimon/ivf_sq.h"
#include "paimon/list_ids.h"
#include "paimon/rq_codes.h"
#include "simd/elementwise.h"
#include "store/row_format.h"
#include "train/codebook.h"
#include "train/opq.h"

namespace nearmost {
namespace {

class CodedRecipe : public PaimonRecipe {
 public:
  using PaimonRecipe::PaimonRecipe;

  void check_rows(Rows rows, Job& job) const override {
    check_values(rows, dimension(), "row", job, residual_code_limit(metric()));
  }

  void train(Rows sample, Job& job) override {
    PaimonRecipe::train(sample, job);
    if (metric() == Metric::cosine) shorten_centroids(sample, job);
  }

 protected:
  // What max-bytes-per-vector leaves for a row's code.
  std::optional<std::uint64_t> code_budget() const {
    if (!byte_limit()) return std::nullopt;
    return *byte_limit() - std::min(*byte_limit(), paimon::kMostBytesPerId);
  }

 private:
  // Unit centroids lie beyond their rows, which lengthens the residuals and so the codes' errors.
  // Scaling them all by the typical cosine mends that, and moves no row or query to another list.
  void shorten_centroids(Rows sample, Job& job) {
    const std::size_t count = std::min<std::size_t>(sample.count(), 2048);
    const auto row_at = [&](std::size_t i) { return sample.row(i * sample.count() / count); };
    std::vector<std::uint32_t> lists(count);
    centroids().nearest(count, row_at, 1, lists.data(), job);
    const Rows units = centroids().rows();
    double cosines = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto* centroid = reinterpret_cast<const std::byte*>(units.row(lists[i]));
      float distance = 0;
      score_floats(Metric::cosine, Query({row_at(i), dimension()}), {&centroid, 1}, &distance);
      cosines += 1 - distance;
    }
    if (cosines <= 0) return;
    std::vector<float> shortened(units.values.size());
    simd::add_scaled(units.values.data(), static_cast<float>(cosines / count), shortened);
    set_centroids(std::move(shortened));
  }
};

class SqRecipe final : public CodedRecipe {
 public:
  explicit SqRecipe(OptionReader& options) : CodedRecipe(options) { check_byte_limit(); }

  void adopt(Model& model) override {
    PaimonRecipe::adopt(model);
    if (!model.contains("bounds")) return;
    const std::size_t lists = centroids().count();
    paimon::SqBounds bounds{
        dimension(), take_array(model, "bounds", paimon::SqBounds::size_for(lists, dimension()),
                                fmt::format("(1 + nlist) x 2 x dimension is {} x 2 x {}", 1 + lists,
                                            dimension()))};
    if (!bounds.are_ordered()) reject("a low bound is above its high bound");
    given_bounds_ = std::move(bounds);
  }

  Model model() const override {
    Model arrays = CodedRecipe::model();
    if (given_bounds_) arrays["bounds"] = given_bounds_->values;
    return arrays;
  }

 private:
  std::uint64_t row_bytes() const override { return dimension(); }
  std::uint64_t model_bytes(std::size_t lists) const override { return 8 * lists * dimension(); }

  void write(ListSpool& rows, Sink& sink, Job& job) const override {
    const Rows centres = centroids().rows();
    paimon::write_ivf_sq(
        metric(), centres,
        given_bounds_ ? *given_bounds_ : paimon::fit_bounds(metric(), centres, rows, job), rows,
        sink, job);
  }

  std::optional<paimon::SqBounds> given_bounds_;
};

class RqRecipe final : public CodedRecipe {
 public:
  explicit RqRecipe(OptionReader& options)
      : CodedRecipe(options), shape_{SignFormat::padded(dimension()), 4, metric()} {
    if (const auto bits = options.number("rq.bits", 1, paimon::kMostRqBits)) {
      shape_.bits = *bits;
    } else if (const auto budget = code_budget()) {
      shape_.bits = paimon::kMostRqBits;
      while (shape_.bits > 1 && shape_.row_bytes() > *budget) --shape_.bits;
    }
    check_byte_limit();
  }

  void settle(OptionMap& options) const override {
    CodedRecipe::settle(options);
    set_option(options, "rq.bits", std::to_string(shape_.bits));
  }

 private:
  std::uint64_t row_bytes() const override { return shape_.row_bytes(); }
  void write(ListSpool& rows, Sink& sink, Job& job) const override {
    paimon::write_ivf_rq(metric(), centroids().rows(), shape_.bits, rows, sink, job);
  }

  paimon::RqShape shape_;
};

// The number of chunks that cuts the dimension evenly and comes nearest to this many code bytes.
std::size_t chunks_for(ProductShape shape, double bytes) {
  const std::size_t step = shape.has_nibbles() ? 2 : 1;
  std::size_t best = step;
  const auto miss = [&](std::size_t chunks) {
    shape.chunks = chunks;
    return std::abs(static_cast<double>(shape.code_bytes()) - bytes);
  };
  for (std::size_t chunks = step; chunks <= shape.dimension; chunks += step) {
    if (shape.dimension % chunks == 0 && miss(chunks) <= miss(best)) best = chunks;
  }
  return best;
}

// Multiplies each vector by a square matrix, or by its transpose.
std::vector<float> multiplied(Rows vectors, const std::vector<float>& matrix, bool transpose) {
  const std::size_t size = vectors.dimension;
  std::vector<const std::byte*> matrix_rows(size);
  for (std::size_t j = 0; j < size; ++j) {
    matrix_rows[j] = reinterpret_cast<const std::byte*>(&matrix[j * size]);
  }
  std::vector<float> out(vectors.values.size());
  for (std::size_t i = 0; i < vectors.count(); ++i) {
    if (!transpose) simd::dot_products({vectors.row(i), size}, matrix_rows, &out[i * size]);
    for (std::size_t j = 0; transpose && j < size; ++j) {
      simd::add_scaled(&matrix[j * size], vectors.row(i)[j], {&out[i * size], size});
    }
  }
  return out;
}

// A rotation keeps distances, so rows are assigned before it, to centroids that are not rotated.
class PqRecipe final : public CodedRecipe {
 public:
  explicit PqRecipe(OptionReader& options)
      : CodedRecipe(options),
        shape_(read_shape(options)),
        uses_opq_(options.flag("use-opq").value_or(target_recall() >= 0.9)),
        by_residual_(options.flag("pq.by-residual").value_or(metric() != Metric::inner_product)),
        most_rows_per_codeword_(
            options.number("pq.train.max-points-per-centroid", 1).value_or(256)) {
    // Encoding is always the canonical one.
    options.choice("ivf.pq-encoding", {"canonical"});
    if (by_residual_ && metric() == Metric::inner_product) {
      reject("pq.by-residual cannot go with inner_product: Paimon would score the file wrongly");
    }
    check_byte_limit();
  }

  void train(Rows sample, Job& job) override {
    CodedRecipe::train(sample, job);
    std::vector<float> coded = vectors_to_code(sample, job);
    const auto centres = centroids().rows().values;
    std::vector<float> stored(centres.begin(), centres.end());
    std::vector<float> rotation;
    if (uses_opq_) {
      rotation = train_opq({coded, dimension()}, shape_, job);
      coded = LinearMap({rotation, dimension()}).apply_to_all({coded, dimension()}, job);
      stored = multiplied(centroids().rows(), rotation, false);
      // Rounded as adopt() will find them, so that a saved model writes the same bytes.
      set_centroids(multiplied({stored, dimension()}, rotation, true));
    }
    model_ = {by_residual_, std::move(rotation), std::move(stored),
              ProductCode(shape_, train_codebook({coded, dimension()}, shape_, job))};
  }

  void adopt(Model& model) override {
    PaimonRecipe::adopt(model);
    const auto centres = centroids().rows().values;
    std::vector<float> stored(centres.begin(), centres.end());
    std::vector<float> rotation;
    if (uses_opq_) {
      rotation = take_array(model, "rotation", dimension() * dimension(),
                            fmt::format("the dimension is {}", dimension()));
      set_centroids(multiplied({stored, dimension()}, rotation, true));
    }
    const std::string shape =
        fmt::format("codewords x dimension is {} x {}", shape_.codewords, dimension());
    model_ = {
        by_residual_, std::move(rotation), std::move(stored),
        ProductCode(shape_, take_array(model, "codebook", shape_.codewords * dimension(), shape))};
  }

  Model model() const override {
    const paimon::PqModel& trained = model_.value();
    Model arrays{{"centroids", trained.centroids}, {"codebook", trained.code.codebook()}};
    if (uses_opq_) arrays["rotation"] = trained.rotation;
    return arrays;
  }

  void settle(OptionMap& options) const override {
    CodedRecipe::settle(options);
    set_option(options, "pq.m", std::to_string(shape_.chunks));
    set_option(options, "pq.bits", shape_.has_nibbles() ? "4" : "8");
    set_option(options, "pq.by-residual", fmt::format("{}", by_residual_));
    set_option(options, "use-opq", fmt::format("{}", uses_opq_));
  }

 private:
  ProductShape read_shape(OptionReader& options) const {
    if (dimension() * dimension() > paimon::kMostModelElements) {
      reject("ivf_pq takes dimensions up to 32768, not {}", dimension());
    }
    ProductShape shape{dimension(), 0, options.choice("pq.bits", {"4", "8"}) == 0 ? 16U : 256U};
    const auto ratio = options.real("pq.code-ratio", 0, 0.25);
    if (ratio == 0) reject("pq.code-ratio must be above 0");
    const auto size = static_cast<double>(dimension());
    const double bytes = !ratio && code_budget() ? std::min<double>(size, *code_budget())
                                                 : 4 * size * ratio.value_or(0.0625);
    shape.chunks = options.number("pq.m", 1).value_or(chunks_for(shape, bytes));
    if (dimension() % shape.chunks != 0) {
      reject("pq.m must divide the dimension, {}, and {} does not", dimension(), shape.chunks);
    }
    if (shape.has_nibbles() && shape.chunks % 2 == 1) {
      reject("pq.bits=4 needs an even pq.m, not {}", shape.chunks);
    }
    return shape;
  }

  // Some of the sample in random order, as it would be encoded but not yet rotated.
  std::vector<float> vectors_to_code(Rows sample, Job& job) const {
    const std::size_t size = dimension();
    if (sample.count() == 0) return std::vector<float>(size);
    std::vector<std::uint32_t> order(sample.count());
    std::iota(order.begin(), order.end(), 0);
    Random(size).shuffle(std::span(order));
    order.resize(
        std::min(order.size(), std::min(order.size(), most_rows_per_codeword_) * shape_.codewords));
    std::vector<std::uint32_t> lists(by_residual_ ? order.size() : 0);
    centroids().nearest(
        lists.size(), [&](std::size_t i) { return sample.row(order[i]); }, 1, lists.data(), job);
    std::vector<float> vectors(order.size() * size);
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::span vector(&vectors[i * size], size);
      std::copy_n(sample.row(order[i]), size, vector.begin());
      if (metric() == Metric::cosine) normalize(vector, vector.data());
      if (by_residual_) simd::add_scaled(centroids().rows().row(lists[i]), -1, vector);
    }
    return vectors;
  }

  std::uint64_t row_bytes() const override { return shape_.code_bytes(); }
  std::uint64_t model_bytes(std::size_t /*lists*/) const override {
    return (shape_.codewords + (uses_opq_ ? dimension() : 0)) * dimension() * sizeof(float);
  }
  void write(ListSpool& rows, Sink& sink, Job& job) const override {
    paimon::write_ivf_pq(metric(), centroids().rows(), model_.value(), rows, sink, job);
  }

  ProductShape shape_;
  bool uses_opq_;
  bool by_residual_;
  std::size_t most_rows_per_codeword_;
  std::optional<paimon::PqModel> model_;
};

}  // namespace

std::unique_ptr<Recipe> ivf_sq_recipe(OptionReader& options) {
  return std::make_unique<SqRecipe>(options);
}

std::unique_ptr<Recipe> ivf_pq_recipe(OptionReader& options) {
  return std::make_unique<PqRecipe>(options);
}

std::unique_ptr<Recipe> ivf_rq_recipe(OptionReader& options) {
  return std::make_unique<RqRecipe>(options);
}

}  // namespace nearmost
