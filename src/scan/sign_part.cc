#include "scan/sign_part.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "simd/quantize.h"
#include "simd/sign_codes.h"

namespace nearmost {

SignPart::SignPart(const SignFormat& format, const RowRun& run, std::span<const float> centroid)
    : TablePart(run, run.rows.bytes.size() / format.row_bytes(), format.sign_bytes(),
                simd::Lookup::signs, centroid),
      format_(format) {
  for (std::size_t index = 0; index < rows(); ++index) {
    const auto factors = load<SignFactors>(row(index));
    set_factor(index, 0, factors.add);
    set_factor(index, 1, factors.sign_scale);
    // Without magnitudes, the signs' estimate is the distance itself.
    set_factor(index, 2, format.magnitude_bits == 0 ? 0 : factors.sign_error);
    const std::span signs(row(index) + sizeof factors, format.sign_bytes());
    std::byte* column = first_code(index);
    for (std::size_t i = 0; i < signs.size(); ++i) column[i * simd::kTableRows] = signs[i];
  }
}

void SignPart::bind(const Query& query, Binding& binding) const {
  const std::size_t dimension = format_.dimension;
  float* residual = at_least(binding.residual, dimension);
  const simd::Spread spread = simd::subtract_centre(query.prepared, 1, centre(), residual);
  if (format_.term == QueryTerm::negated_dot) {
    simd::dot_products(centre(), {&query.prepared, 1}, &binding.term);
    binding.term = 0 - binding.term;
  } else {
    binding.term = spread.squared_norm * (format_.term == QueryTerm::squared ? 1 : 0.5F);
  }

  constexpr float kTop = simd::kGreatestSignWeight;
  const float step = std::max({-spread.least, spread.greatest, 1e-30F}) / kTop;
  std::int8_t* weights = at_least(binding.weights, dimension);
  const simd::Rounding rounding =
      simd::round_to_levels(residual, dimension, {0, step, -kTop, kTop}, weights);
  std::uint8_t* tables = at_least(binding.tables, 4 * dimension);
  const auto total = static_cast<float>(simd::make_sign_tables({weights, dimension}, tables));
  // Four standard deviations of what rounding the query does to <z, signs>. Beside the error of
  // leaving out the magnitudes, that is nothing.
  const float margin = format_.magnitude_bits == 0 ? 2 * std::sqrt(rounding.squared_error) : 0;
  binding.lookups = {
      tables, {step, margin - step * total / 2}, binding.term, std::sqrt(spread.squared_norm)};
}

void SignPart::score(Binding& binding, std::span<const std::uint32_t> rows,
                     float* distances) const {
  std::array<const std::byte*, kMostScoredAtOnce> codes;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    prefetch(row(rows[i]), std::min<std::size_t>(format_.row_bytes() + kCacheLine - 1, 512));
    codes[i] = row(rows[i]) + sizeof(SignFactors);
  }
  simd::signed_dots({binding.residual.data(), format_.dimension},
                    std::span(codes).first(rows.size()), format_.magnitude_bits, distances);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto factors = load<SignFactors>(row(rows[i]));
    distances[i] = binding.term + factors.add + factors.scale * distances[i];
  }
}

void SignPart::append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const {
  std::vector<std::uint8_t> magnitudes(format_.dimension);
  for (std::size_t index = 0; index < rows(); ++index) {
    ids.push_back(run().hit(index, 0).id);
    const float stretch = load<SignFactors>(row(index)).scale / format_.unit_scale();
    const std::byte* signs = row(index) + sizeof(SignFactors);
    simd::unpack_magnitudes(signs + format_.sign_bytes(), format_.magnitude_bits, magnitudes);
    for (std::size_t i = 0; i < magnitudes.size(); ++i) {
      const float size = stretch * (static_cast<float>(magnitudes[i]) + 0.5F);
      const bool is_positive = std::to_integer<bool>((signs[i / 8] >> (i % 8)) & std::byte{1});
      vectors.push_back(centre()[i] + (is_positive ? size : -size));
    }
  }
}

}  // namespace nearmost
