#include "codec/product_code.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "base/memory.h"
#include "simd/codewords.h"
#include "simd/elementwise.h"

namespace nearmost {

using simd::kPointsPerBlock;

void transpose_block(Rows rows, std::size_t first, std::size_t size, float* block) {
  const std::size_t count = rows.count();
  if (count < kPointsPerBlock) std::fill_n(block, size * kPointsPerBlock, 0);
  for (std::size_t i = 0; i < count; ++i) {
    const float* row = rows.row(i) + first;
    for (std::size_t j = 0; j < size; ++j) block[j * kPointsPerBlock + i] = row[j];
  }
}

ProductCode::ProductCode(const ProductShape& shape, std::vector<float> codebook)
    : shape_(shape), codebook_(std::move(codebook)), by_dimension_(codebook_.size()) {
  for (std::size_t chunk = 0; chunk < shape.chunks; ++chunk) {
    const std::size_t start = shape.start_of(chunk) * shape.codewords;
    const std::size_t size = shape.size_of(chunk);
    for (std::size_t i = 0; i < size * shape.codewords; ++i) {
      by_dimension_[start + i % size * shape.codewords + i / size] = codebook_[start + i];
    }
  }
}

void ProductCode::encode(Rows rows, std::byte* codes, std::size_t stride) const {
  std::vector<float> block(shape_.dimension * kPointsPerBlock);
  std::array<std::uint8_t, kPointsPerBlock> nearest;
  std::array<float, kPointsPerBlock> distances;
  for (std::size_t first = 0; first < rows.count(); first += kPointsPerBlock) {
    const std::size_t count = std::min(kPointsPerBlock, rows.count() - first);
    transpose_block(rows.slice(first, count), 0, shape_.dimension, block.data());
    for (std::size_t chunk = 0; chunk < shape_.chunks; ++chunk) {
      const std::size_t start = shape_.start_of(chunk);
      const std::size_t size = shape_.size_of(chunk);
      simd::nearest_codewords(&block[start * kPointsPerBlock], size,
                              {&codebook_[start * shape_.codewords], size * shape_.codewords},
                              nearest.data(), distances.data());
      std::byte* column = codes + (shape_.has_nibbles() ? chunk / 2 : chunk) * stride + first;
      if (shape_.has_nibbles() && chunk % 2 == 1) {
        for (std::size_t i = 0; i < count; ++i) column[i] |= std::byte{nearest[i]} << 4;
      } else {
        std::memcpy(column, nearest.data(), count);
      }
    }
  }
}

// kSize is 0 unless all chunks have a size known here, which makes each copy one move.
template <std::size_t kSize>
void ProductCode::decode_chunks(const std::byte* code, std::size_t stride, float* vector) const {
  const ProductShape shape = shape_;
  const std::size_t shortest = shape.dimension / shape.chunks;
  const std::size_t longer = shape.dimension % shape.chunks;
  const float* codewords = codebook_.data();
  const auto copy = [&](std::size_t chunk, std::size_t number) {
    const std::size_t size = kSize != 0 ? kSize : shortest + (chunk < longer ? 1 : 0);
    std::memcpy(vector, codewords + number * size, size * sizeof(float));
    vector += size;
    codewords += size * shape.codewords;
  };
  for (std::size_t i = 0; i < shape.code_bytes(); ++i) {
    const auto byte = std::to_integer<std::size_t>(code[i * stride]);
    if (shape.has_nibbles()) {
      copy(2 * i, byte & 0x0F);
      copy(2 * i + 1, byte >> 4);
    } else {
      copy(i, byte);
    }
  }
}

void ProductCode::decode(const std::byte* code, std::size_t stride, float* vector) const {
  if (shape_.dimension == 2 * shape_.chunks) {
    decode_chunks<2>(code, stride, vector);
  } else if (shape_.dimension == 4 * shape_.chunks) {
    decode_chunks<4>(code, stride, vector);
  } else if (shape_.dimension == 8 * shape_.chunks) {
    decode_chunks<8>(code, stride, vector);
  } else {
    decode_chunks<0>(code, stride, vector);
  }
}

void ProductCode::dot_tables(const float* vector, float* tables) const {
  for (std::size_t chunk = 0, j = 0; chunk < shape_.chunks; ++chunk) {
    const std::span table(tables + chunk * shape_.codewords, shape_.codewords);
    std::ranges::fill(table, 0);
    for (const std::size_t end = shape_.start_of(chunk + 1); j < end; ++j) {
      simd::add_scaled(&by_dimension_[j * shape_.codewords], vector[j], table);
    }
  }
}

}  // namespace nearmost
