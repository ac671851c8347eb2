#pragma once

#include <cstddef>
#include <span>

#include "codec/sign_code.h"
#include "nearmost/rows.h"

// A block of an IVF-RQ list is up to 32 rows side by side: [bits][dimension / 8][rows] bytes of bit
// planes, top bit first, and elsewhere [factors][rows] floats.
namespace nearmost::paimon {

struct RqShape {
  std::size_t dimension = 0;  // padded
  std::size_t bits = 0;
  Metric metric = Metric::l2;

  std::size_t code_bytes() const { return bits * dimension / 8; }
  std::size_t factors() const { return bits == 1 ? 2 : 5; }
  std::size_t row_bytes() const { return code_bytes() + factors() * sizeof(float); }
  SignFormat sign_format() const;
};

// Encodes the first `width` of [dimension][32] rotated residuals. The centroid is rotated too.
void encode_rq_block(const RqShape& shape, const float* residuals, const float* centroid,
                     std::size_t width, std::byte* planes, float* factors);

// Writes a block's rows in the shape's sign_format().
void translate_rq_block(const RqShape& shape, const std::byte* planes, const float* factors,
                        std::span<const float> centroid, std::size_t width, std::byte* rows);

}  // namespace nearmost::paimon
