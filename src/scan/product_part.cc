#include "scan/product_part.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "simd/elementwise.h"
#include "simd/quantize.h"

namespace nearmost {
namespace {

// Each term of a floor is lowered by this share of its size, for FP32 rounding.
constexpr float kSlack = 1e-5F;

float lowered(float term) { return term - kSlack * std::abs(term); }

float dot(std::span<const float> a, const float* b) {
  const auto* row = reinterpret_cast<const std::byte*>(b);
  float product = 0;
  simd::dot_products(a, {&row, 1}, &product);
  return product;
}

}  // namespace

ProductSpace::ProductSpace(Metric metric, ProductCode code, std::vector<float> rotation,
                           std::vector<float> origin)
    : metric_(metric),
      code_(std::move(code)),
      rotation_(std::move(rotation)),
      origin_(std::move(origin)) {
  if (metric == Metric::inner_product) std::ranges::fill(origin_, 0);
  for (std::size_t i = 0; i < rotation_.size(); i += origin_.size()) {
    rotation_rows_.push_back(reinterpret_cast<const std::byte*>(&rotation_[i]));
  }
}

float ProductSpace::weight() const {
  if (metric_ == Metric::inner_product) return 0;
  return metric_ == Metric::l2 ? 1 : 0.5F;
}

// A prepared query is its TableScale, its vector, then its tables.
std::size_t ProductSpace::prepared_bytes() const {
  return sizeof(simd::TableScale) + origin_.size() * sizeof(float) +
         code_.shape().chunks * code_.shape().codewords;
}

Query ProductSpace::prepare(const Query& query, std::byte* room) const {
  const ProductShape& shape = code_.shape();
  const std::size_t entry_count = shape.chunks * shape.codewords;
  thread_local std::vector<float> scratch;
  const std::span work(at_least(scratch, shape.dimension + entry_count), shape.dimension);
  const std::span vector(reinterpret_cast<float*>(room + sizeof(simd::TableScale)), work.size());
  std::ranges::copy(query.values, vector.begin());
  if (metric_ == Metric::cosine) normalize(vector, vector.data());
  if (!rotation_.empty()) {
    simd::dot_products(vector, rotation_rows_, work.data());
    std::ranges::copy(work, vector.begin());
  }

  const float factor = metric_ == Metric::l2 ? -2 : -1;
  for (std::size_t i = 0; i < work.size(); ++i) work[i] = factor * (vector[i] - origin_[i]);
  float* entries = work.data() + work.size();
  code_.dot_tables(work.data(), entries);
  simd::TableScale scale =
      simd::make_code_tables({entries, entry_count}, shape.codewords,
                             reinterpret_cast<std::uint8_t*>(vector.data() + vector.size()));
  scale.offset =
      lowered(scale.offset) - kSlack * 255 * scale.step * static_cast<float>(shape.chunks);
  store(scale, room);
  return Query(vector).with_prepared(room);
}

ProductPart::ProductPart(std::shared_ptr<const ProductSpace> space, const RowRun& run,
                         std::span<const SharedBytes> columns, std::span<const float> centre)
    : TablePart(run, columns.front().bytes.size(), columns.size(),
                space->code_.shape().has_nibbles() ? simd::Lookup::nibbles : simd::Lookup::bytes,
                centre),
      space_(std::move(space)) {
  std::vector<float> shift(centre.begin(), centre.end());
  simd::add_scaled(space_->origin_.data(), -1, shift);
  std::vector<float> decoded(centre.size());
  for (std::size_t row = 0; row < rows(); ++row) {
    std::byte* code = first_code(row);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      code[i * simd::kTableRows] = columns[i].bytes[row];
    }
    if (space_->weight() == 0) continue;
    decode(row, decoded.data());
    const float sum =
        lowered(simd::squared_norm(decoded)) + lowered(2 * dot(shift, decoded.data()));
    set_factor(row, 0, space_->weight() * sum);
  }
}

void ProductPart::decode(std::size_t row, float* vector) const {
  space_->code_.decode(blocks().data + blocks().code_offset(row), simd::kTableRows, vector);
}

void ProductPart::bind(const Query& query, Binding& binding) const {
  float* residual = at_least(binding.residual, simd::padded_size(centre().size()));
  if (space_->weight() == 0) {
    std::ranges::copy(query.values, residual);
    binding.term = 0 - dot(query.values, centre().data());
  } else {
    binding.term = space_->weight() *
                   simd::subtract_centre(query.values.data(), 1, centre(), residual).squared_norm;
  }
  binding.lookups = {reinterpret_cast<const std::uint8_t*>(query.values.data() + centre().size()),
                     load<simd::TableScale>(query.prepared), lowered(binding.term)};
}

void ProductPart::score(Binding& binding, std::span<const std::uint32_t> rows,
                        float* distances) const {
  const std::size_t dimension = centre().size();
  float* decoded = at_least(binding.decoded, kMostScoredAtOnce * dimension);
  std::array<const std::byte*, kMostScoredAtOnce> pointers;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    decode(rows[i], decoded + i * dimension);
    pointers[i] = reinterpret_cast<const std::byte*>(decoded + i * dimension);
  }
  const std::span<const float> residual(binding.residual.data(), dimension);
  const auto vectors = std::span(pointers).first(rows.size());
  const float weight = space_->weight();
  (weight == 0 ? simd::dot_products : simd::squared_distances)(residual, vectors, distances,
                                                               simd::Element::fp32);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    distances[i] = weight == 0 ? binding.term - distances[i] : weight * distances[i];
  }
}

void ProductPart::append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const {
  for (std::size_t row = 0; row < rows(); ++row) {
    ids.push_back(run().hit(row, 0).id);
    vectors.resize(vectors.size() + centre().size());
    const auto vector = std::span(vectors).last(centre().size());
    decode(row, vector.data());
    simd::add_scaled(centre().data(), 1, vector);
  }
}

}  // namespace nearmost
