#include "paimon/ivf_sq.h"

#include <algorithm>
#include <bit>

#include "paimon/list_encoder.h"
#include "paimon/list_parts.h"
#include "simd/codewords.h"

namespace nearmost::paimon {
namespace {

constexpr std::uint32_t kBits = 8;
constexpr std::uint32_t kFlags = 3;

struct [[gnu::packed]] Header {
  Magic magic = Magic::ivf_sq;
  std::uint32_t version = kVersion;
  std::int32_t dimension = 0;
  std::int32_t lists = 0;
  std::uint32_t metric = 0;
  std::int64_t rows = 0;
  std::uint32_t bits = kBits;
  std::uint32_t flags = kFlags;
  float least = 0;
  float greatest = 0;
};

PayloadLayout layout_of(std::size_t dimension) {
  return {.row_bytes = dimension, .rows_come_first = true};
}

// A byte for each dimension, between one list's bounds around its centroid. It borrows the model.
class ListCodec final : public Codec {
 public:
  ListCodec(Rows centroids, const SqBounds& bounds, std::size_t list)
      : Codec(bounds.dimension, bounds.dimension),
        centroid_(centroids.row(list)),
        low_(bounds.low(list + 1).data()),
        high_(bounds.high(list + 1).data()),
        offsets_(dimension()),
        steps_(dimension()) {
    for (std::size_t j = 0; j < dimension(); ++j) {
      offsets_[j] = centroid_[j] + low_[j];
      steps_[j] = (high_[j] - low_[j]) / 255;
    }
  }

  // Paimon's vector loop and its tail round differently, and files must match it byte for byte.
  void encode(const float* vector, std::byte* row) const override {
    thread_local std::vector<float> scratch;
    const std::size_t size = dimension();
    float* levels = at_least(scratch, size);
    for (std::size_t j = 0; j < size / 8 * 8; ++j) {
      levels[j] = (vector[j] - centroid_[j] - low_[j]) * (255 / (high_[j] - low_[j]));
    }
    for (std::size_t j = size / 8 * 8; j < size; ++j) {
      levels[j] = (vector[j] - centroid_[j] - low_[j]) * 255 / (high_[j] - low_[j]);
    }
    const float* low = low_;
    const float* high = high_;
    for (std::size_t j = 0; j < size; ++j) {
      const float top = low[j] < high[j] ? 255 : 0;
      levels[j] = std::min(std::max(0.0F, levels[j]), top);
    }
    for (std::size_t j = 0; j < size; ++j) row[j] = static_cast<std::byte>(round_level(levels[j]));
  }

  void decode(const std::byte* row, float* vector) const override {
    simd::decode_with_steps(row, offsets_.data(), steps_.data(), {vector, dimension()});
  }

 private:
  const float* centroid_;
  const float* low_;
  const float* high_;
  std::vector<float> offsets_;
  std::vector<float> steps_;
};

// A payload is the codes, the id prefix, then the ids. Rows are put back to back as they load.
class SqLists final : public ListParts {
 public:
  SqLists(const std::shared_ptr<const Input>& input, const Shape& shape, Body body,
          std::vector<float> centroids, SqBounds bounds)
      : ListParts(input, shape, std::move(body)),
        centroids_(std::move(centroids)),
        bounds_(std::move(bounds)) {}

 private:
  std::shared_ptr<const Part> translate(std::size_t list, RowRun run,
                                        std::span<const SharedBytes> pieces) const override {
    const std::size_t size = dimension();
    const std::span<const std::byte> blocks = pieces.front().bytes;
    Buffer rows(blocks.size());
    for (std::size_t first = 0; first < blocks.size(); first += kBlockRows * size) {
      const std::size_t width = std::min(kBlockRows, (blocks.size() - first) / size);
      for (std::size_t i = 0; i < width; ++i) {
        std::byte* row = rows.data() + first + i * size;
        for (std::size_t j = 0; j < size; ++j) row[j] = blocks[first + j * width + i];
      }
    }
    run.scorer = {shape().metric,
                  std::make_shared<ListCodec>(Rows{centroids_, size}, bounds_, list)};
    run.memory_bytes += rows.size() + 2 * size * sizeof(float);
    run.rows = SharedBytes::of(std::move(rows));
    return std::make_shared<RowPart>(std::move(run));
  }

  std::vector<float> centroids_;
  SqBounds bounds_;
};

bool same_bits(float a, float b) {
  return std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b);
}

}  // namespace

IvfFile open_ivf_sq(const std::shared_ptr<const Input>& input, std::span<const std::byte> bytes) {
  const auto header = load<Header>(bytes.data());
  const Shape shape = checked_coded_shape(
      *input, {header.version, header.dimension, header.lists, header.metric, header.rows});
  if (header.bits != kBits) input->damaged("its codes have {} bits", +header.bits);
  check_flags(*input, header.flags, kFlags);
  check_reserved(*input, bytes.subspan(sizeof header));

  const std::size_t elements = shape.lists * shape.dimension;
  const std::size_t bound_count = SqBounds::size_for(shape.lists, shape.dimension);
  Body body = read_body(*input, shape, bound_count + elements, layout_of(shape.dimension));
  std::span<const std::byte> model = body.model.bytes;
  SqBounds bounds{shape.dimension, take_floats(*input, model, bound_count, "bounds")};
  std::vector<float> centroids = take_floats(*input, model, elements, "centroids");
  if (!bounds.are_ordered()) input->damaged("one of its low bounds is above its high bound");
  if (!same_bits(header.least, std::ranges::min(bounds.low(0))) ||
      !same_bits(header.greatest, std::ranges::max(bounds.high(0)))) {
    input->damaged("its header disagrees with its bounds");
  }
  auto lists =
      std::make_shared<SqLists>(input, shape, std::move(body), centroids, std::move(bounds));
  return file_of("ivf_sq", std::move(centroids), std::move(lists));
}

void write_ivf_sq(Metric metric, Rows centroids, const SqBounds& bounds, ListSpool& rows,
                  Sink& sink, Job& job) {
  const std::size_t dimension = centroids.dimension;
  Output out(sink, job);
  out.write_value(Header{.dimension = static_cast<std::int32_t>(dimension),
                         .lists = static_cast<std::int32_t>(centroids.count()),
                         .metric = static_cast<std::uint32_t>(metric),
                         .rows = static_cast<std::int64_t>(rows.row_count()),
                         .least = std::ranges::min(bounds.low(0)),
                         .greatest = std::ranges::max(bounds.high(0))});
  out.pad_to(kHeaderBytes);
  out.write_array(bounds.values);
  out.write(std::as_bytes(centroids.values));
  const auto write_payload = [&](std::size_t list, const EncodedIds& ids) {
    const ListCodec codec(centroids, bounds, list);
    std::vector<std::byte> codes(ids.count * dimension);
    for_each_block(rows, list, metric, job, [&](std::size_t first, Rows block) {
      const std::size_t width = block.count();
      std::vector<std::byte> row(dimension);
      for (std::size_t i = 0; i < width; ++i) {
        codec.encode(block.row(i), row.data());
        std::byte* to = &codes[first * dimension + i];
        for (const std::byte code : row) *std::exchange(to, to + width) = code;
      }
    });
    out.write(codes);
    ids.write_prefix(out);
    out.write(ids.bytes);
  };
  write_lists(rows, layout_of(dimension), write_payload, out, job);
  out.flush();
}

}  // namespace nearmost::paimon
