#include "codec/codec.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "codec/half.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

class Fp32Codec final : public Codec {
 public:
  explicit Fp32Codec(std::size_t dimension) : Codec(dimension, dimension * sizeof(float)) {}

  std::optional<simd::Element> element() const override { return simd::Element::fp32; }
  void encode(const float* vector, std::byte* row) const override {
    std::memcpy(row, vector, row_bytes());
  }
  void decode(const std::byte* row, float* vector) const override {
    std::memcpy(vector, row, row_bytes());
  }
};

class Fp16Codec final : public Codec {
 public:
  explicit Fp16Codec(std::size_t dimension) : Codec(dimension, 2 * dimension) {}

  std::optional<simd::Element> element() const override { return simd::Element::fp16; }
  void encode(const float* vector, std::byte* row) const override {
    const std::size_t size = dimension();
    for (std::size_t i = 0; i < size; ++i) store(to_half(vector[i]), row + 2 * i);
  }
  void decode(const std::byte* row, float* vector) const override {
    simd::widen_halves(row, {vector, dimension()});
  }
};

class Int8Codec final : public Codec {
 public:
  explicit Int8Codec(std::size_t dimension) : Codec(dimension, dimension), zeros_(dimension) {}

  void encode(const float* vector, std::byte* row) const override {
    std::transform(vector, vector + dimension(), row,
                   [](float value) { return static_cast<std::byte>(static_cast<int>(value)); });
  }
  void decode(const std::byte* row, float* vector) const override {
    simd::decode_bytes(row, 0, 1, zeros_.data(), {vector, dimension()});
  }

 private:
  std::vector<float> zeros_;
};

class RangeCodec final : public Codec {
 public:
  RangeCodec(bool nibbles, std::vector<float> mean)
      : Codec(mean.size(), sizeof(Range) + (nibbles ? mean.size() / 2 : mean.size())),
        nibbles_(nibbles),
        lowest_(nibbles ? -8 : -127),
        highest_(nibbles ? 7 : 127),
        mean_(std::move(mean)) {}

  void encode(const float* vector, std::byte* row) const override {
    const Range range = range_of(vector);
    store(range, row);
    const auto code = [&](std::size_t i) {
      if (range.step == 0) return 0;
      const float level = std::clamp(lowest_ + (vector[i] - mean_[i] - range.least) / range.step,
                                     lowest_, highest_);
      // Halves go away from zero. The constant is the float just below 0.5.
      return static_cast<int>(level + std::copysign(0x1.fffffep-2F, level));
    };
    std::byte* codes = row + sizeof(Range);
    const std::size_t size = row_bytes() - sizeof(Range);
    for (std::size_t i = 0; i < size; ++i) {
      codes[i] =
          static_cast<std::byte>(nibbles_ ? (code(i) + 8) | (code(size + i) + 8) << 4 : code(i));
    }
  }

  void decode(const std::byte* row, float* vector) const override {
    const auto [least, step] = load<Range>(row);
    const std::byte* codes = row + sizeof(Range);
    if (nibbles_) {
      simd::decode_nibbles(codes, least, step, mean_.data(), {vector, dimension()});
    } else {
      simd::decode_bytes(codes, least - lowest_ * step, step, mean_.data(), {vector, dimension()});
    }
  }

 private:
  struct Range {
    float least;
    float step;
  };

  Range range_of(const float* vector) const {
    float least = kInfinity;
    float greatest = -kInfinity;
    for (std::size_t i = 0; i < mean_.size(); ++i) {
      least = std::min(least, vector[i] - mean_[i]);
      greatest = std::max(greatest, vector[i] - mean_[i]);
    }
    if (least == greatest) return {least, 0};
    return {least, std::max(greatest - least, 0x1p-23F) / (highest_ - lowest_)};
  }

  bool nibbles_;
  float lowest_;
  float highest_;
  std::vector<float> mean_;
};

}  // namespace

std::string_view to_string(Encoding encoding) {
  static constexpr std::array kNames = {"fp32", "fp16", "int8", "int4"};
  return kNames.at(static_cast<std::size_t>(encoding));
}

std::shared_ptr<const Codec> element_codec(Encoding encoding, std::size_t dimension) {
  if (encoding == Encoding::fp32) return std::make_shared<Fp32Codec>(dimension);
  if (encoding == Encoding::fp16) return std::make_shared<Fp16Codec>(dimension);
  return std::make_shared<Int8Codec>(dimension);
}

std::shared_ptr<const Codec> range_codec(Encoding encoding, std::vector<float> mean) {
  return std::make_shared<RangeCodec>(encoding == Encoding::int4, std::move(mean));
}

}  // namespace nearmost
