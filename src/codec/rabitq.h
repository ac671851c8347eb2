#pragma once

#include <cstddef>
#include <span>

#include "codec/rotation.h"
#include "codec/sign_code.h"
#include "nearmost/rows.h"

namespace nearmost {

// RaBitQ: a sign and a few magnitude bits for each element of a rotated residual. Immutable.
class Rabitq {
 public:
  static constexpr std::size_t kLeastDimension = 64;
  static constexpr std::size_t kMostDimensions = 4095;
  static constexpr std::size_t kMostBits = 9;

  static SignFormat format_for(std::size_t dimension, Metric metric, std::size_t total_bits);
  // The factor that best aligns a random unit vector with its code.
  static float typical_scale(const SignFormat& format);

  Rabitq(Metric metric, const SignFormat& format, Rotation rotation, float scale)
      : metric_(metric), format_(format), rotation_(std::move(rotation)), scale_(scale) {}

  const SignFormat& format() const { return format_; }
  const Rotation& rotation() const { return rotation_; }
  float scale() const { return scale_; }

  // Scales to unit length under cosine, pads and rotates. `out` has the padded dimension.
  void to_code_space(std::span<const float> vector, float* out) const;
  // Both vectors are in code space, and the first is overwritten.
  void encode(float* vector, const float* centroid, std::byte* row) const;

 private:
  Metric metric_;
  SignFormat format_;
  Rotation rotation_;
  float scale_;
};

}  // namespace nearmost
