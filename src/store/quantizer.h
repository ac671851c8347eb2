#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "codec/codec.h"
#include "codec/rotation.h"
#include "io/container.h"
#include "store/row_format.h"

namespace nearmost {

// Turns original vectors into the `quantize` representation. Integer codes are made after scaling
// to unit length (under cosine) and rotating, and they decode into that same space.
class Quantizer {
 public:
  using ReadRow = FunctionRef<void(std::size_t row, float* vector)>;

  Quantizer(const RowFormat& format, std::size_t rows, ReadRow read);
  Quantizer(const RowFormat& format, const Container& container);

  void save(ContainerContents& contents) const;
  const std::shared_ptr<const Codec>& codec() const { return codec_; }
  const std::optional<Rotation>& rotation() const { return rotation_; }

  // Overwrites `vector`.
  void encode(float* vector, std::byte* row) const;
  // Replaces a query by what its own code decodes to.
  void round_trip(float* vector) const;

 private:
  void to_code_space(float* vector) const;
  void make_codec();

  RowFormat format_;
  std::optional<Rotation> rotation_;
  std::vector<float> mean_;
  std::shared_ptr<const Codec> codec_;
};

}  // namespace nearmost
