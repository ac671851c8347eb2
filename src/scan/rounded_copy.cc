#include "scan/rounded_copy.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "simd/elementwise.h"
#include "simd/quantize.h"

namespace nearmost {
namespace {

using simd::kBlockRows;

// Below this squared length no sum or product of two vectors overflows.
constexpr float kHuge = 1e36F;
// A length that covers whatever underflow takes from a sum of squares.
constexpr float kTiny = 1e-15F;
constexpr std::size_t kCentreSample = 128;

simd::RoundedBlocks shape_of(const RowRun& run, bool is_fine) {
  return {nullptr, ceil_div(run.count(), kBlockRows),
          simd::RoundedBlocks::groups_for(run.scorer.dimension()), is_fine};
}

float step_for(float range, float steps) { return range > kTiny * kTiny ? range / steps : 0; }

}  // namespace

float QueryBound::floor_within(float row_length) const {
  return by_dot ? codes.base - length * row_length : length - row_length;
}

simd::Cut QueryBound::cut(float reach) const {
  if (by_dot) return {reach, length, 0};
  const float radius = reach + error;
  return {radius * radius, 2 * radius, 1};
}

// The defaults describe a row that cannot be bounded, and so is always scored.
struct RoundedCopy::Coded {
  float step = 0;
  float low = 0;
  float norm = 0;
  float error = kInfinity;
  float length = kInfinity;
};

bool RoundedCopy::pays_for(const RowRun& run) {
  // Beyond this dimension a block's 32-bit sums could overflow.
  return run.count() >= kBlockRows / 2 && run.scorer.dimension() <= std::size_t{1} << 17;
}

std::size_t RoundedCopy::bytes_for(const RowRun& run, bool is_fine) {
  const simd::RoundedBlocks shape = shape_of(run, is_fine);
  return sizeof(RoundedCopy) + shape.count * (shape.stride() + sizeof(float)) +
         run.count() * sizeof(std::uint32_t) + 2 * run.scorer.dimension() * sizeof(float);
}

RoundedCopy::RoundedCopy(const RowRun& run, bool is_fine)
    : metric_(run.scorer.metric),
      is_fine_(is_fine),
      slack_(static_cast<float>(run.scorer.dimension() + 64) * 0x1p-22F),
      centre_(run.scorer.dimension()),
      origin_(metric_ == Metric::inner_product ? centre_.size() : 0),
      blocks_(shape_of(run, is_fine).count * shape_of(run, is_fine).stride()),
      row_in_slot_(run.count()),
      longest_(shape_of(run, is_fine).count) {
  find_centre(run);
  const std::size_t planes = blocks().code_bytes() / simd::kPlaneBytes;
  std::vector<float> vector(centre_.size());
  std::vector<float> residual(simd::padded_size(centre_.size()));
  std::vector<std::int8_t> codes(residual.size());
  std::vector<Coded> coded(run.count());
  std::vector<std::uint32_t> words(run.count() * planes);
  for (std::size_t row = 0; row < coded.size(); ++row) {
    run.scorer.codec->decode(run.row(row), vector.data());
    coded[row] = encode(vector.data(), residual.data(), codes.data());
    if (is_fine) {
      std::memcpy(&words[row * planes], codes.data(), planes * sizeof words[0]);
      continue;
    }
    for (std::size_t plane = 0; plane < planes; ++plane) {
      const auto eight = load<std::uint64_t>(reinterpret_cast<std::byte*>(&codes[8 * plane]));
      words[row * planes + plane] = static_cast<std::uint32_t>(eight | eight >> 28);
    }
  }

  std::iota(row_in_slot_.begin(), row_in_slot_.end(), 0);
  std::ranges::stable_sort(row_in_slot_, std::greater{},
                           [&](std::uint32_t row) { return coded[row].length; });
  for (std::size_t slot = 0; slot < coded.size(); ++slot) {
    const std::size_t row = row_in_slot_[slot];
    const std::size_t lane = slot % kBlockRows;
    std::byte* block = blocks_.data() + slot / kBlockRows * blocks().stride();
    for (std::size_t plane = 0; plane < planes; ++plane) {
      store(words[row * planes + plane], block + plane * simd::kPlaneBytes + 4 * lane);
    }
    auto& factors = *reinterpret_cast<simd::BlockFactors*>(block + blocks().code_bytes());
    factors.step[lane] = coded[row].step;
    factors.low[lane] = coded[row].low;
    factors.norm[lane] = coded[row].norm;
    factors.error[lane] = coded[row].error;
    if (lane == 0) longest_[slot / kBlockRows] = coded[row].length;
  }
}

void RoundedCopy::prefetch_start() const {
  prefetch(&longest_.back());
  prefetch(centre_.data(), std::min<std::size_t>(centre_.size() * sizeof(float), 512));
  prefetch(blocks_.data(), 2 * kCacheLine);
}

std::optional<float> RoundedCopy::scale_of(float squared_norm) const {
  if (!uses_unit_vectors()) return 1;
  if (!is_ordinary(squared_norm)) return std::nullopt;
  return 1 / std::sqrt(squared_norm);
}

void RoundedCopy::find_centre(const RowRun& run) {
  const std::size_t samples = std::min(run.count(), kCentreSample);
  std::vector<float> vector(centre_.size());
  for (std::size_t i = 0; i < samples; ++i) {
    run.scorer.codec->decode(run.row(i * run.count() / samples), vector.data());
    const float squared_norm = simd::squared_norm(vector);
    const std::optional<float> scale = scale_of(squared_norm);
    if (scale && squared_norm < kHuge) {
      simd::add_scaled(vector.data(), *scale / static_cast<float>(samples), centre_);
    }
  }
  centre_length_ = std::sqrt(simd::squared_norm(centre_)) + kTiny;
}

RoundedCopy::Coded RoundedCopy::encode(const float* vector, float* residual,
                                       std::int8_t* codes) const {
  const auto scale =
      scale_of(uses_unit_vectors() ? simd::squared_norm({vector, centre_.size()}) : 1);
  if (!scale) return {};
  const simd::Spread spread = simd::subtract_centre(vector, *scale, centre_, residual);
  if (!(spread.squared_norm < kHuge)) return {};
  const auto top = static_cast<float>(simd::greatest_code(is_fine_));
  const simd::Levels levels{spread.least, step_for(spread.greatest - spread.least, top), 0, top};
  const simd::Rounding rounding = simd::round_to_levels(residual, centre_.size(), levels, codes);
  if (!(rounding.squared_norm < kHuge)) return {};
  const float length = std::sqrt(spread.squared_norm);
  const float margin = 2 * slack_ * length + kTiny;
  return {.step = levels.step,
          .low = levels.low,
          .norm = metric_ == Metric::inner_product ? std::sqrt(rounding.squared_norm) + kTiny
                                                   : rounding.squared_norm,
          .error = std::sqrt(rounding.squared_error) * (1 + slack_) + margin,
          .length = length + margin};
}

std::optional<QueryBound> RoundedCopy::bound(const Query& query, float* residual,
                                             std::int8_t* codes) const {
  const bool by_dot = metric_ == Metric::inner_product;
  const std::optional<float> scale = scale_of(query.squared_norm);
  if (!scale) return std::nullopt;
  const simd::Spread spread =
      simd::subtract_centre(query.values.data(), *scale, by_dot ? origin_ : centre_, residual);
  if (!(spread.squared_norm < kHuge)) return std::nullopt;
  constexpr float kTop = simd::kGreatestQueryCode;
  const float step = step_for(std::max(-spread.least, spread.greatest), kTop);
  const simd::Rounding rounding =
      simd::round_to_levels(residual, centre_.size(), {0, step, -kTop, kTop}, codes);
  const float length = std::sqrt(spread.squared_norm);
  const float margin = slack_ * length + kTiny;
  const float error = std::sqrt(rounding.squared_error) * (1 + slack_) + margin;
  if (!by_dot) {
    const float keep = 1 - slack_;
    return QueryBound{{codes, rounding.code_sum, keep * rounding.squared_norm, keep, -2 * step},
                      false,
                      error,
                      length - margin};
  }
  const std::byte* centre = std::as_bytes(std::span(centre_)).data();
  float dot = 0;
  simd::dot_products(query.values, {&centre, 1}, &dot);
  const float base = -dot - 2 * margin * centre_length_;
  return QueryBound{{codes, rounding.code_sum, base, -error, -step}, true, error, length + margin};
}

float RoundedCopy::reach(float threshold) const {
  switch (metric_) {
    case Metric::l2:
      return std::sqrt(threshold) * (1 + slack_) + kTiny;
    case Metric::inner_product:
      return threshold;
    case Metric::cosine:
      return std::sqrt(2 * (threshold + slack_)) + slack_;
    case Metric::mips_l2:
      break;
  }
  return threshold + 2 * slack_ < 2 ? std::sqrt(threshold + 2 * slack_) + slack_ : kInfinity;
}

std::size_t RoundedCopy::blocks_within(const QueryBound& bound, float reach) const {
  const auto may_reach = [&](float longest) { return !(bound.floor_within(longest) > reach); };
  if (may_reach(longest_.back())) return longest_.size();
  return std::ranges::partition_point(longest_, may_reach) - longest_.begin();
}

}  // namespace nearmost
