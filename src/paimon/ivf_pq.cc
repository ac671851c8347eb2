#include "paimon/ivf_pq.h"

#include <optional>

#include "codec/linear_map.h"
#include "paimon/list_encoder.h"
#include "paimon/list_parts.h"
#include "scan/product_part.h"
#include "simd/elementwise.h"
#include "train/typical_rows.h"

namespace nearmost::paimon {
namespace {

constexpr std::uint32_t kFlags = 12;
constexpr std::uint32_t kRotated = 1;
constexpr std::uint32_t kByResidual = 2;

struct [[gnu::packed]] Header {
  Magic magic = Magic::ivf_pq;
  std::uint32_t version = kVersion;
  std::int32_t dimension = 0;
  std::int32_t lists = 0;
  std::int32_t chunks = 0;
  std::int32_t codewords = 0;
  std::int32_t chunk_size = 0;
  std::uint32_t metric = 0;
  std::int64_t rows = 0;
  std::uint32_t flags = kFlags;
};

ProductShape checked_product_shape(const Input& input, const Header& header) {
  if (header.codewords != 16 && header.codewords != 256) {
    input.damaged("each chunk has {} codewords", +header.codewords);
  }
  if (header.chunks <= 0 || std::int64_t{header.chunks} * header.chunk_size != header.dimension ||
      (header.codewords == 16 && header.chunks % 2 == 1)) {
    input.damaged("its dimension of {} is cut into {} chunks of {}", +header.dimension,
                  +header.chunks, +header.chunk_size);
  }
  return {static_cast<std::size_t>(header.dimension), static_cast<std::size_t>(header.chunks),
          static_cast<std::size_t>(header.codewords)};
}

// A payload is the id prefix, the ids, then a column for each byte of the code.
class PqLists final : public ListParts {
 public:
  // `centres` is empty unless the codes are of residuals.
  PqLists(const std::shared_ptr<const Input>& input, const Shape& shape, Body body,
          std::shared_ptr<const ProductSpace> space, std::vector<float> centres)
      : ListParts(input, shape, std::move(body)),
        space_(std::move(space)),
        centres_(std::move(centres)) {}

 private:
  void locate_rows(const ListEntry& entry, std::size_t first, std::size_t count,
                   std::vector<Extent>& extents) const override {
    for (std::size_t column = 0; column < layout().row_bytes; ++column) {
      extents.push_back({layout().rows_at(entry) + column * entry.rows + first, count});
    }
  }

  std::shared_ptr<const Part> translate(std::size_t list, RowRun run,
                                        std::span<const SharedBytes> pieces) const override {
    std::vector<float> centre(dimension());
    if (!centres_.empty()) std::copy_n(&centres_[list * dimension()], dimension(), centre.begin());
    return std::make_shared<ProductPart>(space_, run, pieces, centre);
  }

  std::shared_ptr<const ProductSpace> space_;
  std::vector<float> centres_;
};

}  // namespace

IvfFile open_ivf_pq(const std::shared_ptr<const Input>& input, std::span<const std::byte> bytes) {
  const auto header = load<Header>(bytes.data());
  const Shape shape = checked_coded_shape(
      *input, {header.version, header.dimension, header.lists, header.metric, header.rows});
  const ProductShape product = checked_product_shape(*input, header);
  check_flags(*input, header.flags, kFlags, kRotated | kByResidual);
  check_reserved(*input, bytes.subspan(sizeof header));

  const std::size_t dimension = shape.dimension;
  if (dimension * dimension > kMostModelElements) {
    input->damaged("its dimension of {} exceeds the format's limit", dimension);
  }
  const bool by_residual = (header.flags & kByResidual) != 0;
  const std::size_t rotation_rows = (header.flags & kRotated) != 0 ? dimension : 0;
  Body body =
      read_body(*input, shape, (rotation_rows + shape.lists + product.codewords) * dimension,
                {.row_bytes = product.code_bytes()});
  std::span<const std::byte> model = body.model.bytes;
  std::vector<float> rotation = take_floats(*input, model, rotation_rows * dimension, "OPQ values");
  std::vector<float> centroids = take_floats(*input, model, shape.lists * dimension, "centroids");
  ProductCode code(product, take_floats(*input, model, product.codewords * dimension, "codewords"));
  std::vector<float> centres = by_residual ? centroids : std::vector<float>();
  const auto space = std::make_shared<ProductSpace>(
      shape.metric, std::move(code), std::move(rotation), mean_of(centres, dimension));
  IvfFile file =
      file_of("ivf_pq", std::move(centroids),
              std::make_shared<PqLists>(input, shape, std::move(body), space, std::move(centres)));
  file.code_space = space;
  file.details = {{"pq_m", std::to_string(product.chunks)},
                  {"pq_bits", product.has_nibbles() ? "4" : "8"},
                  {"pq_by_residual", by_residual ? "true" : "false"},
                  {"use_opq", rotation_rows != 0 ? "true" : "false"}};
  return file;
}

void write_ivf_pq(Metric metric, Rows centroids, const PqModel& model, ListSpool& rows, Sink& sink,
                  Job& job) {
  const ProductShape& shape = model.code.shape();
  const std::size_t dimension = shape.dimension;
  Output out(sink, job);
  out.write_value(Header{.dimension = static_cast<std::int32_t>(dimension),
                         .lists = static_cast<std::int32_t>(centroids.count()),
                         .chunks = static_cast<std::int32_t>(shape.chunks),
                         .codewords = static_cast<std::int32_t>(shape.codewords),
                         .chunk_size = static_cast<std::int32_t>(shape.size_of(0)),
                         .metric = static_cast<std::uint32_t>(metric),
                         .rows = static_cast<std::int64_t>(rows.row_count()),
                         .flags = kFlags | (model.rotation.empty() ? 0 : kRotated) |
                                  (model.by_residual ? kByResidual : 0)});
  out.pad_to(kHeaderBytes);
  out.write_array(model.rotation);
  out.write_array(model.centroids);
  out.write_array(model.code.codebook());
  std::optional<LinearMap> rotation;
  if (!model.rotation.empty()) rotation.emplace(Rows{model.rotation, dimension});
  const auto write_payload = [&](std::size_t list, const EncodedIds& ids) {
    std::vector<std::byte> codes(ids.count * shape.code_bytes());
    for_each_block(rows, list, metric, job, [&](std::size_t first, Rows block) {
      std::vector<float> coded(block.values.begin(), block.values.end());
      for (std::size_t i = 0; model.by_residual && i < coded.size(); i += dimension) {
        simd::add_scaled(centroids.row(list), -1, {&coded[i], dimension});
      }
      std::vector<float> rotated(rotation ? coded.size() : 0);
      if (rotation) rotation->apply({coded, dimension}, rotated.data());
      model.code.encode({rotation ? rotated : coded, dimension}, &codes[first], ids.count);
    });
    ids.write_prefix(out);
    out.write(ids.bytes);
    out.write(codes);
  };
  write_lists(rows, {.row_bytes = shape.code_bytes()}, write_payload, out, job);
  out.flush();
}

}  // namespace nearmost::paimon
