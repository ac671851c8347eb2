#include "index/ivf_recipe.h"

#include <algorithm>
#include <cmath>

#include "index/given_model.h"
#include "index/ivf_engine.h"
#include "index/table_recipe.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

constexpr std::size_t kDefaultBits = 7;
constexpr std::size_t kSampleRowsPerList = 64;
constexpr std::size_t kLeastSample = 65536;
constexpr std::size_t kLeastRowsPerSharedList = 32;

// The options of both types, apart from those of the table.
struct IvfOptions {
  std::optional<std::uint64_t> nlist;
  std::size_t iterations = KMeansOptions().iterations;
  bool use_soar = false;
  std::optional<std::uint64_t> total_bits;  // set for ivf_rabitq alone
  std::optional<std::uint64_t> sample_count;

  IvfOptions() = default;
  IvfOptions(OptionReader& options, bool is_rabitq)
      : nlist(options.number("nlist", 1, kMostTableRows)) {
    if (is_rabitq) {
      total_bits = options.number("total_bits", 1, Rabitq::kMostBits).value_or(kDefaultBits);
      sample_count = options.number("sample_count", 1);
    } else {
      iterations = options.number("n_iterations", 1).value_or(iterations);
      use_soar = options.flag("use_soar").value_or(false);
    }
  }

  OptionMap describe() const {
    OptionMap details{{"nlist", std::to_string(nlist.value_or(1))}};
    if (total_bits) {
      details["total_bits"] = std::to_string(*total_bits);
      details["sample_count"] = std::to_string(sample_count.value_or(1));
    } else {
      details["n_iterations"] = std::to_string(iterations);
      details["use_soar"] = use_soar ? "true" : "false";
    }
    return details;
  }
};

// Twice the square root of the row count, with at least 64 rows a list.
std::size_t fastest_nlist(std::uint64_t rows) {
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(rows)));
  return std::max<std::size_t>(std::min<std::size_t>(2 * root, rows / 64), 1);
}

void check_rabitq_format(const RowFormat& format) {
  if (format.dimension < Rabitq::kLeastDimension || format.dimension > Rabitq::kMostDimensions) {
    reject("ivf_rabitq needs a dimension from {} to {}, not {}", Rabitq::kLeastDimension,
           Rabitq::kMostDimensions, format.dimension);
  }
  if (format.metric == Metric::mips_l2) reject("ivf_rabitq has no metric mips_l2");
  if (format.dtype != Encoding::fp32) {
    reject("ivf_rabitq needs dtype=fp32, not {}", to_string(format.dtype));
  }
  if (format.quantize) reject("ivf_rabitq has its own codes, and takes no quantize");
}

class IvfRecipe final : public TableRecipe {
 public:
  IvfRecipe(OptionReader& options, bool is_rabitq)
      : TableRecipe(options),
        options_(options, is_rabitq),
        expected_rows_(options.number("expected-vector-count", 1)),
        budget_(options.memory_budget()) {
    if (is_rabitq) check_rabitq_format(format());
  }

  std::uint64_t estimate_size(std::uint64_t count) const override {
    const std::uint64_t lists = std::min(options_.nlist.value_or(fastest_nlist(count)), count + 1);
    const std::uint64_t rows = TableRecipe::estimate_size(count);
    const bool has_small_blocks = options_.total_bits || format().is_quantized();
    const std::uint64_t checksums =
        has_small_blocks ? Section::checksum_bytes(rows, Section::kSmallBlockBytes) : 0;
    return checked_sum(rows, checksums + lists * (dimension() + 1) * 4);
  }

  void check_rows(Rows rows, Job& job) const override {
    if (options_.total_bits) {
      check_values(rows, dimension(), "row", job, residual_code_limit(format().metric));
    } else {
      TableRecipe::check_rows(rows, job);
    }
  }

  std::size_t shared_sample_size() const override {
    const auto lists = shared_lists();
    return lists ? sample_count_for(*lists) : 0;
  }

  void train_shared(Rows sample, Job& job) override {
    const auto lists = shared_lists();
    if (!lists || sample.count() == 0) return;
    // Unless the caller set the lists, a thin sample would make them worse than a writer does.
    const std::uint64_t enough =
        std::min(kLeastRowsPerSharedList * *lists, sample_count_for(*lists));
    if (!options_.nlist && sample.count() < std::min(enough, *expected_rows_)) return;
    given_centroids_ = train_kmeans(sample, kmeans_for(*lists), job);
    options_.nlist = given_centroids_.size() / dimension();
  }

  Model model() const override {
    return given_centroids_.empty() ? Model() : Model{{"centroids", given_centroids_}};
  }

  void settle(OptionMap& options) const override {
    if (options_.nlist) set_option(options, "nlist", std::to_string(*options_.nlist));
  }

  void adopt(Model& model) override {
    if (!model.contains("centroids")) return;
    given_centroids_ = take_centroids(model, options_.nlist, dimension());
    options_.nlist = given_centroids_.size() / dimension();
  }

  // Grouping copies the rows, so until then the caller's FP32 values can serve as the originals.
  std::shared_ptr<const Engine> build(Rows rows, Ids ids, Job& job) const override {
    if (format().dtype != Encoding::fp32) return TableRecipe::build(rows, ids, job);
    return index({format(), {std::as_bytes(rows.values), nullptr}, ids, job},
                 {.memory_budget = budget_}, job);
  }

 private:
  SignFormat sign_format() const {
    return Rabitq::format_for(dimension(), format().metric, *options_.total_bits);
  }

  std::uint64_t structure_bytes_per_row() const override {
    return sizeof(std::uint32_t) + (options_.total_bits ? sign_format().row_bytes() : 0);
  }

  // Nothing if only the rows of a file can tell.
  std::optional<std::size_t> shared_lists() const {
    if (options_.nlist || !expected_rows_) return options_.nlist;
    return fastest_nlist(*expected_rows_);
  }

  std::size_t sample_count_for(std::size_t lists) const {
    return options_.sample_count.value_or(std::max(kLeastSample, kSampleRowsPerList * lists));
  }

  bool is_spherical() const { return options_.total_bits && format().metric != Metric::l2; }

  KMeansOptions kmeans_for(std::size_t lists) const {
    KMeansOptions kmeans{.clusters = lists,
                         .iterations = options_.iterations,
                         .unit = is_spherical() || format().metric == Metric::cosine};
    if (options_.sample_count) kmeans.most_rows_per_cluster = *options_.sample_count;
    return kmeans;
  }

  // Returns the centroids, and notes in `chosen` what it used.
  std::vector<float> centroids_for(const RowTable& table, IvfOptions& chosen, Job& job) const {
    const std::size_t lists = chosen.nlist.value_or(fastest_nlist(table.size()));
    chosen.sample_count = std::min(sample_count_for(lists), std::max<std::size_t>(table.size(), 1));
    std::vector<float> centroids =
        given_centroids_.empty()
            ? train_on_table(table, kmeans_for(lists), *chosen.sample_count, job)
            : given_centroids_;
    for (std::size_t i = 0; is_spherical() && i < centroids.size(); i += dimension()) {
      normalize({&centroids[i], dimension()}, &centroids[i]);
    }
    chosen.nlist = centroids.size() / dimension();
    return centroids;
  }

  std::shared_ptr<const Engine> index(RowTable table, const OpenOptions& /*options*/,
                                      Job& job) const override {
    IvfOptions chosen = options_;
    std::vector<float> centroids = centroids_for(table, chosen, job);
    std::optional<Rabitq> rabitq;
    if (chosen.total_bits) {
      const SignFormat codes = sign_format();
      rabitq.emplace(format().metric, codes, Rotation::from_seed(codes.dimension, dimension()),
                     Rabitq::typical_scale(codes));
    }
    const auto design = std::make_shared<IvfEngine::Design>(
        IvfEngine::Design{IvfModel(table, std::move(centroids), std::move(rabitq)),
                          chosen.describe(),
                          {.memory_budget = budget_}});
    return std::make_shared<IvfEngine>(
        design, IvfEngine::grouped(*design, table, design->model.assign(table, 0, job), job),
        TableHome(nullptr, design->options));
  }

  IvfOptions options_;
  std::optional<std::uint64_t> expected_rows_;
  std::uint64_t budget_;
  std::vector<float> given_centroids_;
};

Rabitq open_rabitq(const Container& container, const RowFormat& format, std::size_t total_bits) {
  const SignFormat codes = Rabitq::format_for(format.dimension, format.metric, total_bits);
  const float scale = container.array<float>("rabitq_scale", 1).front();
  if (!(scale > 0 && scale < 1e6F)) container.input()->damaged("its RaBitQ scale is {}", scale);
  return {format.metric,
          codes,
          {codes.dimension,
           container.array<std::uint8_t>("rabitq_rotation", Rotation::sign_bytes(codes.dimension))},
          scale};
}

}  // namespace

std::unique_ptr<Recipe> ivf_recipe(OptionReader& options) {
  return std::make_unique<IvfRecipe>(options, false);
}

std::unique_ptr<Recipe> ivf_rabitq_recipe(OptionReader& options) {
  return std::make_unique<IvfRecipe>(options, true);
}

std::shared_ptr<const Engine> open_ivf(const std::shared_ptr<const Container>& container,
                                       const OpenOptions& options) {
  IvfOptions saved;
  RowTable table = open_table(*container, [&](OptionReader& properties) {
    saved = IvfOptions(properties, properties.text("type") == "ivf_rabitq");
    if (saved.total_bits) check_rabitq_format(read_row_format(properties));
  });
  const RowFormat& format = table.format();
  const std::size_t lists = container->number("nlist", 1, kMostTableRows);
  std::vector<float> centroids = container->array<float>("centroids", lists * format.dimension);
  if (!simd::all_below(centroids, kInfinity)) {
    container->input()->damaged("its centroids are not all finite");
  }
  std::optional<Rabitq> rabitq;
  Column codes;
  if (saved.total_bits) {
    rabitq = open_rabitq(*container, format, *saved.total_bits);
    codes = container->column("rabitq_codes", table.size(), rabitq->format().row_bytes());
  }
  auto design = std::make_shared<IvfEngine::Design>(IvfEngine::Design{
      IvfModel(table, std::move(centroids), std::move(rabitq)), saved.describe(), options});
  ListLayout layout(*container, lists, table.size());
  return std::make_shared<IvfEngine>(
      std::move(design), IvfEngine::Contents{std::move(table), std::move(layout), std::move(codes)},
      TableHome(container, options));
}

}  // namespace nearmost
