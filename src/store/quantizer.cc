#include "store/quantizer.h"

#include "rank/metric.h"
#include "train/typical_rows.h"

namespace nearmost {

Quantizer::Quantizer(const RowFormat& format, std::size_t rows, ReadRow read) : format_(format) {
  const std::size_t dimension = format.dimension;
  if (format.rotate) rotation_ = Rotation::from_seed(dimension, dimension);
  if (format.has_range_codes()) {
    // A query may be far shorter than the rows under the other metrics, and a mean would swamp it.
    const bool is_centred = format.metric == Metric::l2 || format.metric == Metric::cosine;
    const auto read_coded = [&](std::size_t row, float* vector) {
      read(row, vector);
      to_code_space(vector);
    };
    mean_ = mean_of(typical_rows(is_centred ? rows : 0, dimension, 1024, read_coded), dimension);
  }
  make_codec();
}

Quantizer::Quantizer(const RowFormat& format, const Container& container) : format_(format) {
  if (format.rotate) {
    rotation_.emplace(format.dimension, container.array<std::uint8_t>(
                                            "rotation", Rotation::sign_bytes(format.dimension)));
  }
  if (format.has_range_codes()) mean_ = container.array<float>("mean", format.dimension);
  make_codec();
}

void Quantizer::make_codec() {
  const Encoding encoding = format_.quantize.value_or(Encoding::fp32);
  codec_ = format_.has_range_codes() ? range_codec(encoding, mean_)
                                     : element_codec(encoding, format_.dimension);
}

void Quantizer::save(ContainerContents& contents) const {
  if (rotation_) contents.add("rotation", Column::of(rotation_->sign_bits()));
  if (format_.has_range_codes()) contents.add("mean", Column::of(mean_));
}

void Quantizer::to_code_space(float* vector) const {
  if (format_.has_range_codes() && format_.metric == Metric::cosine) {
    normalize({vector, format_.dimension}, vector);
  }
  if (rotation_) rotation_->apply({vector, format_.dimension});
}

void Quantizer::encode(float* vector, std::byte* row) const {
  to_code_space(vector);
  codec_->encode(vector, row);
}

void Quantizer::round_trip(float* vector) const {
  thread_local std::vector<std::byte> scratch;
  std::byte* row = at_least(scratch, codec_->row_bytes());
  encode(vector, row);
  codec_->decode(row, vector);
}

}  // namespace nearmost
