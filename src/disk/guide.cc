#include "disk/guide.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "ivf/probe.h"
#include "simd/elementwise.h"
#include "train/codebook.h"
#include "train/typical_rows.h"

namespace nearmost {
namespace {

constexpr std::size_t kSeedingRows = 1024;
constexpr std::size_t kTrainingPasses = 8;

// After its codes, a block has an FP32 column of each of these. Only mips_l2 has the last.
enum class Factor : std::uint8_t { add, length, squared_norm };

std::size_t offset_of(Factor factor, const ProductShape& shape) {
  return kBlockNodes * (shape.code_bytes() + static_cast<std::size_t>(factor) * sizeof(float));
}

float dot(std::span<const float> a, const float* b) {
  const auto* row = reinterpret_cast<const std::byte*>(b);
  float product = 0;
  simd::dot_products(a, {&row, 1}, &product);
  return product;
}

// Writes the direction from the centre to the row, and returns how far that is.
float direction_from(const float* centre, std::span<const float> row, float* direction) {
  thread_local std::vector<float> residual;
  residual.assign(row.begin(), row.end());
  simd::add_scaled(centre, -1, residual);
  normalize(residual, direction);
  return dot(residual, direction);
}

Centroids centroids_to_probe(Metric metric, Rows centres) {
  const bool by_product = metric == Metric::inner_product;
  if (auto even = by_product ? Centroids::for_even_lengths(centres) : std::nullopt) return *even;
  return centroids_for_queries({centres.values.begin(), centres.values.end()}, centres.dimension,
                               by_product ? metric : Metric::l2);
}

std::vector<float> origin_for(Metric metric, Rows centres) {
  const auto read = [&](std::size_t list, float* vector) {
    std::copy_n(centres.row(list), centres.dimension, vector);
  };
  const std::size_t count = metric == Metric::inner_product ? 0 : centres.count();
  return mean_of(typical_rows(count, centres.dimension, 256, read), centres.dimension);
}

}  // namespace

Guide::Guide(Metric metric, Rows centres, ProductCode code, std::vector<float> origin)
    : metric_(metric),
      centres_(centroids_to_probe(metric, centres)),
      code_(std::move(code)),
      origin_(std::move(origin)) {}

Guide Guide::train(Metric metric, Rows centres, Rows sample, std::span<const std::uint32_t> lists,
                   const ProductShape& shape, Job& job) {
  std::vector<float> values(sample.values.size());
  for (std::size_t i = 0; i < sample.count(); ++i) {
    direction_from(centres.row(lists[i]), sample.slice(i, 1).values, &values[i * shape.dimension]);
  }
  const Rows directions{values, shape.dimension};
  job.begin("training codewords", shape.chunks * kTrainingPasses);
  std::vector<float> codebook =
      seed_codebook(directions.slice(0, std::min(kSeedingRows, sample.count())), shape, job);
  refine_codebook(directions, shape, kTrainingPasses, codebook, job);
  return {metric, centres, {shape, std::move(codebook)}, origin_for(metric, centres)};
}

Guide Guide::open(const Container& container, Metric metric, std::size_t lists,
                  const ProductShape& shape) {
  const std::size_t dimension = shape.dimension;
  const auto centres = container.array<float>("disk.centres", lists * dimension);
  auto codebook = container.array<float>("disk.codebook", shape.codewords * dimension);
  if (!simd::all_below(centres, kInfinity) || !simd::all_below(codebook, kInfinity)) {
    container.input()->damaged("its centres or codewords are not finite");
  }
  return {metric,
          {centres, dimension},
          {shape, std::move(codebook)},
          container.array<float>("disk.origin", dimension)};
}

void Guide::save(ContainerContents& contents) const {
  const std::span<const float> centres = centres_.rows().values;
  contents.add("disk.centres", Column::of(std::vector(centres.begin(), centres.end())));
  contents.add("disk.origin", Column::of(origin_));
  contents.add("disk.codebook", Column::of(code_.codebook()));
}

std::size_t Guide::bytes_per_node(Metric metric, const ProductShape& shape) {
  return shape.code_bytes() + (metric == Metric::mips_l2 ? 3 : 2) * sizeof(float);
}

// What squared L2 is multiplied by.
float Guide::weight() const {
  if (metric_ == Metric::inner_product) return 0;
  return metric_ == Metric::cosine ? 0.5F : 1;
}

// With c the centre, s the length, u the direction and o the origin, squared L2 from q is
// |q - c|^2 + s * (s |u|^2 + 2 <c - o, u> - 2 <q - o, u>): a base, a factor and a sum of lookups.
void Guide::encode(std::size_t list, Rows rows, std::byte* block) const {
  const float* centre = centres_.rows().row(list);
  std::vector<float> directions(rows.values.size());
  std::array<float, kBlockNodes> distances{};
  for (std::size_t i = 0; i < rows.count(); ++i) {
    distances[i] = direction_from(centre, rows.slice(i, 1).values, &directions[i * rows.dimension]);
  }
  std::vector<std::byte> codes(code_.shape().code_bytes() * kBlockNodes);
  code_.encode({directions, rows.dimension}, codes.data(), kBlockNodes);

  std::vector<float> shift(centre, centre + rows.dimension);
  simd::add_scaled(origin_.data(), -1, shift);
  std::vector<float> decoded(rows.dimension);
  for (std::size_t i = 0; i < rows.count(); ++i) {
    for (std::size_t at = 0; at < codes.size(); at += kBlockNodes) {
      block[at + simd::place_in_column(i)] = codes[at + i];
    }
    const auto set = [&](Factor factor, float value) {
      store(value, block + offset_of(factor, code_.shape()) + i * sizeof(float));
    };
    code_.decode(&codes[i], kBlockNodes, decoded.data());
    const float coded_length = std::sqrt(simd::squared_norm(decoded));
    set(Factor::add, weight() * (distances[i] * coded_length + 2 * dot(shift, decoded.data())));
    set(Factor::length, coded_length > 0 ? distances[i] / coded_length : 0);
    if (metric_ == Metric::mips_l2) {
      set(Factor::squared_norm, simd::squared_norm(rows.slice(i, 1).values));
    }
  }
}

void Guide::aim_at(const Query& query, Aim& aim) const {
  aim.point.assign(query.values.begin(), query.values.end());
  aim.squared_norm = query.squared_norm;
  if (metric_ == Metric::cosine) normalize(query.values, aim.point.data());

  thread_local std::vector<float> scratch;
  const ProductShape& shape = code_.shape();
  const std::size_t entry_count = shape.chunks * shape.codewords;
  float* entries = at_least(scratch, entry_count + origin_.size());
  float* shifted = entries + entry_count;
  const float factor = weight() == 0 ? -1 : -2 * weight();
  for (std::size_t i = 0; i < origin_.size(); ++i)
    shifted[i] = factor * (aim.point[i] - origin_[i]);
  code_.dot_tables(shifted, entries);
  aim.scale = simd::make_code_tables({entries, entry_count}, shape.codewords,
                                     at_least(aim.tables, entry_count));
  // Entries were rounded down, by half a step on average.
  aim.scale.offset += aim.scale.step * static_cast<float>(shape.chunks) / 2;
}

void Guide::nearest_lists(const Aim& aim, std::span<std::uint32_t> lists, Job& job) const {
  centres_.nearest(
      1, [&](std::size_t) { return aim.point.data(); }, lists.size(), lists.data(), job);
}

float Guide::base_of(const Aim& aim, std::size_t list) const {
  const float* centre = centres_.rows().row(list);
  if (weight() == 0) return -dot(aim.point, centre);
  const auto* row = reinterpret_cast<const std::byte*>(centre);
  float distance = 0;
  simd::squared_distances(aim.point, {&row, 1}, &distance);
  return weight() * distance;
}

void Guide::estimate(const Aim& aim, float base, const std::byte* block, float* distances) const {
  using Floats = std::array<float, kBlockNodes>;
  const auto lookup = code_.shape().has_nibbles() ? simd::Lookup::nibbles : simd::Lookup::bytes;
  Floats sums;
  simd::floors_of({block, 1, code_.shape().code_bytes(), lookup}, {aim.tables.data(), aim.scale},
                  sums.data());
  const auto lengths = load<Floats>(block + offset_of(Factor::length, code_.shape()));
  for (std::size_t i = 0; i < kBlockNodes; ++i) sums[i] = base + lengths[i] * sums[i];
  if (metric_ == Metric::mips_l2) {
    const auto norms = load<Floats>(block + offset_of(Factor::squared_norm, code_.shape()));
    for (std::size_t i = 0; i < kBlockNodes; ++i) {
      sums[i] = (sums[i] + std::abs(aim.squared_norm - norms[i])) /
                std::max({aim.squared_norm, norms[i], FLT_MIN});
    }
  }
  // NaN becomes the greatest float too.
  for (std::size_t i = 0; i < kBlockNodes; ++i)
    distances[i] = sums[i] < FLT_MAX ? sums[i] : FLT_MAX;
}

}  // namespace nearmost
