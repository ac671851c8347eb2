#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "nearmost/rows.h"

namespace nearmost {

// How product quantisation cuts a vector: into contiguous chunks, the earlier ones taking any
// remainder.
struct ProductShape {
  std::size_t dimension = 0;
  std::size_t chunks = 0;     // even, if there are 16 codewords
  std::size_t codewords = 0;  // of each chunk: 16 or 256

  std::size_t start_of(std::size_t chunk) const {
    return chunk * (dimension / chunks) + std::min(chunk, dimension % chunks);
  }
  std::size_t size_of(std::size_t chunk) const { return start_of(chunk + 1) - start_of(chunk); }
  // Two 4-bit codes share a byte, the first in its low half.
  bool has_nibbles() const { return codewords == 16; }
  std::size_t code_bytes() const { return has_nibbles() ? chunks / 2 : chunks; }
};

// Lays dimensions [first, first + size) of up to 32 rows side by side, as [size][32]. Missing rows
// are zeros.
void transpose_block(Rows rows, std::size_t first, std::size_t size, float* block);

// A vector as the nearest codeword to each of its chunks. Immutable.
class ProductCode {
 public:
  // The codebook is each chunk's [codewords][size], in turn.
  ProductCode(const ProductShape& shape, std::vector<float> codebook);

  const ProductShape& shape() const { return shape_; }
  const std::vector<float>& codebook() const { return codebook_; }

  // Byte b of the code of row i is at codes[b * stride + i].
  void encode(Rows rows, std::byte* codes, std::size_t stride) const;
  void decode(const std::byte* code, std::size_t stride, float* vector) const;
  // Writes [chunks][codewords] dot products of the vector's chunks with their codewords.
  void dot_tables(const float* vector, float* tables) const;

 private:
  template <std::size_t kSize>
  void decode_chunks(const std::byte* code, std::size_t stride, float* vector) const;

  ProductShape shape_;
  std::vector<float> codebook_;
  std::vector<float> by_dimension_;  // [dimension][codewords]
};

}  // namespace nearmost
