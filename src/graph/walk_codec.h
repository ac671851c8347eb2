#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codec/linear_map.h"
#include "codec/rotation.h"
#include "io/container.h"
#include "simd/node_codes.h"

namespace nearmost {

struct CodeShape {
  std::size_t lines = 0;
  bool nibbles = false;

  std::size_t record_bytes() const { return lines * kCacheLine; }
  std::size_t code_bytes() const { return record_bytes() - sizeof(simd::NodeFactors); }
  std::size_t codes() const { return code_bytes() * (nibbles ? 2 : 1); }
  float greatest_code() const { return nibbles ? 15 : 127; }
};

// The codes that a graph is walked on. A vector is centred, cut to its principal axes if there are
// fewer codes than dimensions, rotated and rounded. A record's scale makes a dot product with its
// codes unbiased, and its bias is the centred vector's squared length.
class WalkCodec {
 public:
  // `axes` is [shape.codes()][dimension], or empty if there are codes for every dimension.
  WalkCodec(CodeShape shape, std::vector<float> mean, std::vector<float> axes);
  WalkCodec(const Container& container, std::size_t dimension);

  void save(ContainerContents& contents) const;
  const CodeShape& shape() const { return shape_; }
  std::size_t bytes() const { return 2 * matrix_.size(); }

  // Overwrites `vectors`.
  void encode(std::span<float> vectors, std::byte* records) const;
  // Between records and the space of the codes, which has codes() dimensions.
  void encode_projected(Rows projected, std::byte* records) const;
  void decode(const std::byte* record, float* projected) const;

  // Subtracts the mean and returns the squared length. `out` is padded.
  float centre(const float* vector, float* out) const;
  // Writes [vectors][codes()].
  void project(Rows vectors, float* out) const;

  // Each writes 2 * record_bytes() weights, which the result borrows. The first takes a vector that
  // was centred before it was projected.
  simd::NodeQuery squared_distance_from(const float* projected, float squared_norm,
                                        std::int8_t* weights) const;
  simd::NodeQuery negated_dot_with(std::span<const float> vector, const float* projected,
                                   std::int8_t* weights) const;

 private:
  void prepare();
  simd::NodeQuery dot_with(const float* projected, float factor, std::int8_t* weights) const;
  void round(const float* projected, float squared_norm, std::byte* record) const;

  CodeShape shape_;
  std::vector<float> mean_;
  Rotation rotation_;
  std::vector<float> matrix_;  // the axes, rotated
  std::optional<LinearMap> map_;
  std::vector<float> origin_;
};

}  // namespace nearmost
