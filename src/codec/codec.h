#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nearmost/options.h"
#include "simd/distances.h"

namespace nearmost {

// How a vector is stored in a fixed number of bytes. Immutable.
class Codec {
 public:
  Codec(std::size_t dimension, std::size_t row_bytes)
      : dimension_(dimension), row_bytes_(row_bytes) {}
  virtual ~Codec() = default;

  std::size_t dimension() const { return dimension_; }
  std::size_t row_bytes() const { return row_bytes_; }
  // Set if stored rows can be scored where they lie.
  virtual std::optional<simd::Element> element() const { return std::nullopt; }
  bool is_plain() const { return element() == simd::Element::fp32; }

  // The caller has checked that the values fit the encoding.
  virtual void encode(const float* vector, std::byte* row) const = 0;
  virtual void decode(const std::byte* row, float* vector) const = 0;

 private:
  std::size_t dimension_;
  std::size_t row_bytes_;
};

// Stores each element by itself: as fp32, as fp16, or as a whole number in int8.
std::shared_ptr<const Codec> element_codec(Encoding encoding, std::size_t dimension);

// int8 or int4 codes between each vector's own least and greatest element, once `mean` has been
// subtracted. A row is the FP32 least element, the FP32 step, then the codes.
std::shared_ptr<const Codec> range_codec(Encoding encoding, std::vector<float> mean);

}  // namespace nearmost
