#include "store/row_format.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "codec/half.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

// Leaves room to rotate a vector and subtract a mean.
constexpr float kRangeCodeLimit = 1e33F;

template <class IsGood>
void reject_first_bad(Rows rows, std::size_t begin, std::size_t end, std::string_view noun,
                      const IsGood& is_good, std::string_view rule) {
  const float* bad = std::find_if_not(rows.row(begin), rows.row(end), is_good);
  if (bad == rows.row(end)) return;
  const auto index = static_cast<std::size_t>(bad - rows.row(0));
  reject("{} {} has the value {} in dimension {}, and {}", noun, index / rows.dimension, *bad,
         index % rows.dimension, std::isfinite(*bad) ? rule : "values must be finite");
}

}  // namespace

void check_values(Rows rows, std::size_t dimension, std::string_view noun, Job& job, float limit) {
  if (rows.dimension != dimension) {
    reject("each {} has {} values, but the index's dimension is {}", noun, rows.dimension,
           dimension);
  }
  if (rows.values.size() % dimension != 0) {
    reject("{} values are no whole number of vectors of dimension {}", rows.values.size(),
           dimension);
  }
  job.for_ranges(rows.count(), 4 * rows_per_task(4 * dimension),
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   if (simd::all_below(rows.slice(begin, end - begin).values, limit)) return;
                   reject_first_bad(
                       rows, begin, end, noun, [&](float value) { return std::abs(value) < limit; },
                       fmt::format("the encoding holds magnitudes below {}", limit));
                 });
}

void RowFormat::check() const {
  if (dtype == Encoding::int4) reject("dtype must be fp32, fp16 or int8");
  if (dtype != Encoding::fp32 && is_quantized()) {
    reject("quantize={} needs dtype=fp32, not {}", to_string(quantize.value_or(dtype)),
           to_string(dtype));
  }
  if (rotate && !has_range_codes()) reject("rotate needs quantize=int8 or int4");
  if (quantize == Encoding::int4 && dimension % 2 == 1) {
    reject("quantize=int4 needs an even dimension, not {}", dimension);
  }
}

float RowFormat::quantize_limit() const {
  if (quantize == Encoding::fp16) return kHalfOverflow;
  return has_range_codes() ? kRangeCodeLimit : kInfinity;
}

void RowFormat::check_rows(Rows rows, Job& job) const {
  check_values(rows, dimension, "row", job,
               dtype == Encoding::fp16 ? kHalfOverflow : quantize_limit());
  if (dtype != Encoding::int8) return;
  const auto fits = [](float value) {
    return value >= -128 && value <= 127 && value == static_cast<float>(static_cast<int>(value));
  };
  job.for_ranges(rows.count(), rows_per_task(4 * dimension),
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   reject_first_bad(rows, begin, end, "row", fits,
                                    "dtype=int8 holds whole numbers from -128 to 127");
                 });
}

}  // namespace nearmost
