#include "paimon/ivf_flat.h"

#include "paimon/list_parts.h"

namespace nearmost::paimon {
namespace {

constexpr std::uint32_t kFlags = 1;

struct [[gnu::packed]] Header {
  Magic magic = Magic::ivf_flat;
  std::uint32_t version = kVersion;
  std::int32_t dimension = 0;
  std::int32_t lists = 0;
  std::uint32_t metric = 0;
  std::int64_t rows = 0;
  std::uint32_t flags = kFlags;
};

PayloadLayout layout_of(std::size_t dimension) { return {.row_bytes = dimension * sizeof(float)}; }

// A payload is the id prefix, the ids, then the FP32 rows.
class FlatLists final : public ListParts {
 public:
  FlatLists(const std::shared_ptr<const Input>& input, const Shape& shape, Body body)
      : ListParts(input, shape, std::move(body)),
        scorer_{shape.metric, element_codec(Encoding::fp32, shape.dimension)} {}

 private:
  bool tolerates_spare_id_bytes() const override { return true; }

  std::shared_ptr<const Part> translate(std::size_t list, RowRun run,
                                        std::span<const SharedBytes> pieces) const override {
    run.scorer = scorer_;
    run.rows = pieces.front();
    // Rows that were read with their ids keep those bytes alive too.
    const std::size_t id_bytes = parts_in(list) == 1 ? layout().id_part_size(entry(list)) : 0;
    if (!input().in_place()) run.memory_bytes += run.rows.bytes.size() + id_bytes;
    return std::make_shared<RowPart>(std::move(run));
  }

  Scorer scorer_;
};

}  // namespace

IvfFile open_ivf_flat(const std::shared_ptr<const Input>& input, std::span<const std::byte> bytes) {
  const auto header = load<Header>(bytes.data());
  const Shape shape = checked_shape(
      *input, {header.version, header.dimension, header.lists, header.metric, header.rows});
  check_flags(*input, header.flags, kFlags);
  check_reserved(*input, bytes.subspan(sizeof header));

  const std::size_t elements = shape.lists * shape.dimension;
  Body body = read_body(*input, shape, elements, layout_of(shape.dimension));
  std::span<const std::byte> model = body.model.bytes;
  std::vector<float> centroids = take_floats(*input, model, elements, "centroids");
  return file_of("ivf_flat", std::move(centroids),
                 std::make_shared<FlatLists>(input, shape, std::move(body)));
}

void write_ivf_flat(Metric metric, Rows centroids, ListSpool& rows, Sink& sink, Job& job) {
  const std::size_t dimension = centroids.dimension;
  Output out(sink, job);
  out.write_value(Header{.dimension = static_cast<std::int32_t>(dimension),
                         .lists = static_cast<std::int32_t>(centroids.count()),
                         .metric = static_cast<std::uint32_t>(metric),
                         .rows = static_cast<std::int64_t>(rows.row_count())});
  out.pad_to(kHeaderBytes);
  out.write(std::as_bytes(centroids.values));
  std::vector<float> unit(dimension);
  const auto write_payload = [&](std::size_t list, const EncodedIds& ids) {
    ids.write_prefix(out);
    out.write(ids.bytes);
    rows.for_each_row(list, [&](const float* row) {
      if (metric == Metric::cosine) normalize({row, dimension}, unit.data());
      out.write(std::as_bytes(std::span(metric == Metric::cosine ? unit.data() : row, dimension)));
    });
  };
  write_lists(rows, layout_of(dimension), write_payload, out, job);
  out.flush();
}

}  // namespace nearmost::paimon
