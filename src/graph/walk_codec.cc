#include "graph/walk_codec.h"

#include <algorithm>
#include <cmath>

#include "rank/metric.h"
#include "simd/quantize.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostLines = 2048;
// What lies off the axes counts only in part, since near vectors are alike there too.
constexpr float kTailWeight = 0.4F;

CodeShape shape_in(const Container& container) {
  return {container.number("walk.lines", 1, kMostLines),
          container.number("walk.nibbles", 0, 1) == 1};
}

struct Work {
  std::vector<float> projected;
  std::vector<float> padded;
  std::vector<std::int8_t> codes;
};

Work& work() {
  thread_local Work buffers;
  return buffers;
}

}  // namespace

WalkCodec::WalkCodec(CodeShape shape, std::vector<float> mean, std::vector<float> axes)
    : shape_(shape),
      mean_(std::move(mean)),
      rotation_(Rotation::from_seed(shape.codes(), shape.codes())),
      matrix_(std::move(axes)) {
  // Rotating the axes once spares every vector that step.
  const std::size_t dimension = mean_.size();
  std::vector<float> column(shape_.codes());
  for (std::size_t j = 0; j < dimension && !matrix_.empty(); ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = matrix_[i * dimension + j];
    rotation_.apply(column);
    for (std::size_t i = 0; i < column.size(); ++i) matrix_[i * dimension + j] = column[i];
  }
  prepare();
}

WalkCodec::WalkCodec(const Container& container, std::size_t dimension)
    : shape_(shape_in(container)),
      mean_(container.array<float>("walk.mean", dimension)),
      rotation_(shape_.codes(), container.array<std::uint8_t>(
                                    "walk.rotation", Rotation::sign_bytes(shape_.codes()))),
      matrix_(container.array<float>("walk.axes",
                                     shape_.codes() < dimension ? shape_.codes() * dimension : 0)) {
  prepare();
}

void WalkCodec::prepare() {
  if (!matrix_.empty()) map_.emplace(Rows{matrix_, mean_.size()});
  origin_.resize(shape_.codes());
}

void WalkCodec::save(ContainerContents& contents) const {
  contents.set("walk.lines", shape_.lines);
  contents.set("walk.nibbles", shape_.nibbles ? 1 : 0);
  contents.add("walk.mean", Column::of(mean_));
  contents.add("walk.rotation", Column::of(rotation_.sign_bits()));
  contents.add("walk.axes", Column::of(matrix_));
}

void WalkCodec::project(Rows vectors, float* out) const {
  if (map_) {
    map_->apply(vectors, out);
    return;
  }
  for (std::size_t i = 0; i < vectors.count(); ++i, out += shape_.codes()) {
    std::fill(std::copy_n(vectors.row(i), vectors.dimension, out), out + shape_.codes(), 0);
    rotation_.apply({out, shape_.codes()});
  }
}

void WalkCodec::encode(std::span<float> vectors, std::byte* records) const {
  const Rows rows{vectors, mean_.size()};
  for (std::size_t i = 0; i < vectors.size(); i += mean_.size()) {
    for (std::size_t j = 0; j < mean_.size(); ++j) vectors[i + j] -= mean_[j];
  }
  float* projected = at_least(work().projected, rows.count() * shape_.codes());
  project(rows, projected);
  for (std::size_t i = 0; i < rows.count(); ++i) {
    round(projected + i * shape_.codes(), simd::squared_norm(rows.slice(i, 1).values),
          records + i * shape_.record_bytes());
  }
}

void WalkCodec::encode_projected(Rows projected, std::byte* records) const {
  for (std::size_t i = 0; i < projected.count(); ++i) {
    round(projected.row(i), simd::squared_norm(projected.slice(i, 1).values),
          records + i * shape_.record_bytes());
  }
}

void WalkCodec::decode(const std::byte* record, float* projected) const {
  const std::size_t bytes = shape_.code_bytes();
  const float scale = load<simd::NodeFactors>(record + bytes).scale;
  const float middle = shape_.greatest_code() / 2;
  const auto unpack = [&](int shift, int mask, float* out) {
    for (std::size_t i = 0; i < bytes; ++i) {
      out[i] =
          scale * (static_cast<float>(std::to_integer<int>(record[i]) >> shift & mask) - middle);
    }
  };
  unpack(0, shape_.nibbles ? 15 : 127, projected);
  if (shape_.nibbles) unpack(4, 15, projected + bytes);
}

void WalkCodec::round(const float* projected, float squared_norm, std::byte* record) const {
  const std::size_t count = shape_.codes();
  float* padded = at_least(work().padded, simd::padded_size(count));
  std::int8_t* codes = at_least(work().codes, simd::padded_size(count));
  const simd::Spread spread = simd::subtract_centre(projected, 1, origin_, padded);
  simd::NodeFactors factors{.bias = std::lerp(spread.squared_norm, squared_norm, kTailWeight)};
  std::fill_n(codes, count, 0);
  if (is_ordinary(spread.squared_norm)) {
    // Rotated values are nearly Gaussian, and 16 levels serve them best if the tails are clipped.
    const float top = shape_.greatest_code();
    const float widest = 2 * std::max(-spread.least, spread.greatest) / top;
    const float deviation = std::sqrt(spread.squared_norm / static_cast<float>(count));
    const float step = shape_.nibbles ? std::min(widest, 0.335F * deviation) : widest;
    const simd::Rounding rounding =
        simd::round_to_levels(padded, count, {-step * top / 2, step, 0, top}, codes);
    const float dot = (spread.squared_norm + rounding.squared_norm - rounding.squared_error) / 2;
    factors.scale = step * spread.squared_norm / dot;
  }
  const std::size_t bytes = shape_.code_bytes();
  const int high_weight = shape_.nibbles ? 16 : 0;
  for (std::size_t i = 0; i < bytes; ++i) {
    record[i] = static_cast<std::byte>(codes[i] + high_weight * codes[count - bytes + i]);
  }
  store(factors, record + bytes);
}

simd::NodeQuery WalkCodec::dot_with(const float* projected, float factor,
                                    std::int8_t* weights) const {
  const std::size_t count = shape_.codes();
  float* padded = at_least(work().padded, simd::padded_size(count));
  std::int8_t* codes = at_least(work().codes, simd::padded_size(count));
  const simd::Spread spread = simd::subtract_centre(projected, 1, origin_, padded);
  std::fill_n(weights, 2 * shape_.record_bytes(), 0);
  if (!is_ordinary(spread.squared_norm)) return {.weights = weights};
  const float step = std::max(-spread.least, spread.greatest) / 127;
  const float sum = simd::round_to_levels(padded, count, {0, step, -127, 127}, codes).code_sum;
  const std::size_t bytes = shape_.code_bytes();
  std::copy_n(codes, bytes, weights);
  std::copy_n(codes + bytes, count - bytes, weights + shape_.record_bytes());
  return {.weights = weights,
          .dot_weight = factor * step,
          .offset = -factor * step * sum * shape_.greatest_code() / 2};
}

float WalkCodec::centre(const float* vector, float* out) const {
  return simd::subtract_centre(vector, 1, mean_, out).squared_norm;
}

simd::NodeQuery WalkCodec::squared_distance_from(const float* projected, float squared_norm,
                                                 std::int8_t* weights) const {
  simd::NodeQuery query = dot_with(projected, -2, weights);
  query.base = squared_norm;
  query.bias_weight = 1;
  return query;
}

simd::NodeQuery WalkCodec::negated_dot_with(std::span<const float> vector, const float* projected,
                                            std::int8_t* weights) const {
  simd::NodeQuery query = dot_with(projected, -1, weights);
  const std::byte* mean = std::as_bytes(std::span(mean_)).data();
  simd::dot_products(vector, {&mean, 1}, &query.base);
  query.base = -query.base;
  return query;
}

}  // namespace nearmost
