#include "paimon/ivf_rq.h"

#include <algorithm>

#include "codec/product_code.h"
#include "paimon/list_encoder.h"
#include "paimon/list_parts.h"
#include "paimon/rq_codes.h"
#include "paimon/rq_rotation.h"
#include "scan/sign_part.h"

namespace nearmost::paimon {
namespace {

constexpr std::uint32_t kFlags = 7;
constexpr std::uint32_t kRotationType = 2;
constexpr std::uint32_t kFactorLayout = 3;

struct [[gnu::packed]] Header {
  Magic magic = Magic::ivf_rq;
  std::uint32_t version = kVersion;
  std::int32_t dimension = 0;
  std::int32_t padded = 0;
  std::int32_t lists = 0;
  std::uint32_t metric = 0;
  std::uint32_t flags = kFlags;
  std::uint32_t bits = 0;
  std::int64_t rows = 0;
  std::uint64_t seed = 0x9E3779B97F4A7C15;
  std::uint32_t rounds = RqRotation::kRounds;
  std::int32_t plane_bytes = 0;
  std::uint32_t rotation_type = kRotationType;
  std::uint32_t factor_layout = kFactorLayout;
};
static_assert(sizeof(Header) == kHeaderBytes);

// The length of the codes follows the id prefix.
PayloadLayout layout_of(const RqShape& shape) {
  return {.row_bytes = shape.row_bytes(), .bytes_before_ids = sizeof(std::int32_t)};
}

class RqSpace final : public CodeSpace {
 public:
  RqSpace(std::size_t dimension, Metric metric, std::uint64_t seed)
      : dimension_(dimension), metric_(metric), rotation_(dimension, seed) {}

  const RqRotation& rotation() const { return rotation_; }

  std::vector<float> rotated(const float* centroid) const {
    std::vector<float> vector(centroid, centroid + dimension_);
    vector.resize(rotation_.padded());
    rotation_.apply<1>(vector.data());
    return vector;
  }

  std::size_t prepared_bytes() const override { return rotation_.padded() * sizeof(float); }

  Query prepare(const Query& query, std::byte* room) const override {
    auto* vector = reinterpret_cast<float*>(room);
    std::fill(std::ranges::copy(query.values, vector).out, vector + rotation_.padded(), 0);
    if (metric_ == Metric::cosine) normalize(query.values, vector);
    rotation_.apply<1>(vector);
    return query.with_prepared(room);
  }

  void restore(std::vector<float>& vectors) const override {
    const std::size_t count = vectors.size() / rotation_.padded();
    for (std::size_t i = 0; i < count; ++i) {
      float* vector = &vectors[i * rotation_.padded()];
      rotation_.undo(vector);
      std::memmove(&vectors[i * dimension_], vector, dimension_ * sizeof(float));
    }
    vectors.resize(count * dimension_);
  }

 private:
  std::size_t dimension_;
  Metric metric_;
  RqRotation rotation_;
};

// A payload is the id prefix, the length of the codes, the ids, the codes, then the factors.
class RqLists final : public ListParts {
 public:
  RqLists(const std::shared_ptr<const Input>& input, const Shape& shape, Body body,
          const RqShape& codes, std::shared_ptr<const RqSpace> space, std::vector<float> centroids)
      : ListParts(input, shape, std::move(body)),
        codes_(codes),
        space_(std::move(space)),
        centroids_(std::move(centroids)) {}

 private:
  void locate_rows(const ListEntry& entry, std::size_t first, std::size_t count,
                   std::vector<Extent>& extents) const override {
    const std::uint64_t codes = layout().rows_at(entry);
    const std::uint64_t factors = codes + entry.rows * codes_.code_bytes();
    const std::size_t factor_bytes = codes_.factors() * sizeof(float);
    extents.push_back({layout().prefix_at(entry) + kIdPrefixBytes, sizeof(std::int32_t)});
    extents.push_back({codes + first * codes_.code_bytes(), count * codes_.code_bytes()});
    extents.push_back({factors + first * factor_bytes, count * factor_bytes});
  }

  std::shared_ptr<const Part> translate(std::size_t list, RowRun run,
                                        std::span<const SharedBytes> pieces) const override {
    if (nearmost::load<std::uint32_t>(pieces[0].bytes.data()) !=
        entry(list).rows * codes_.code_bytes()) {
      input().damaged("list {} disagrees with the table about its codes", list);
    }
    const std::span<const std::byte> planes = pieces[1].bytes;
    const std::size_t count = planes.size() / codes_.code_bytes();
    std::span<const std::byte> factor_bytes = pieces[2].bytes;
    const std::vector<float> factors =
        take_floats(input(), factor_bytes, count * codes_.factors(), "factors");
    const std::vector<float> centroid = space_->rotated(&centroids_[list * dimension()]);
    const SignFormat format = codes_.sign_format();
    Buffer rows(count * format.row_bytes());
    for (std::size_t first = 0; first < count; first += kBlockRows) {
      translate_rq_block(
          codes_, &planes[first * codes_.code_bytes()], &factors[first * codes_.factors()],
          centroid, std::min(kBlockRows, count - first), rows.data() + first * format.row_bytes());
    }
    run.memory_bytes += rows.size();
    run.rows = SharedBytes::of(std::move(rows));
    return std::make_shared<SignPart>(format, run, centroid);
  }

  RqShape codes_;
  std::shared_ptr<const RqSpace> space_;
  std::vector<float> centroids_;
};

RqShape checked_rq_shape(const Input& input, const Header& header, const Shape& shape) {
  const auto padded = static_cast<std::int32_t>(SignFormat::padded(shape.dimension));
  if (header.padded != padded || header.plane_bytes != padded / 8) {
    input.damaged("its dimension of {} is padded to {}, in {} bytes", shape.dimension,
                  +header.padded, +header.plane_bytes);
  }
  if (header.bits < 1 || header.bits > kMostRqBits) {
    input.damaged("its codes have {} bits", +header.bits);
  }
  if (header.rounds != RqRotation::kRounds || header.rotation_type != kRotationType ||
      header.factor_layout != kFactorLayout) {
    input.damaged("it has {} rounds of rotation type {}, and factor layout {}", +header.rounds,
                  +header.rotation_type, +header.factor_layout);
  }
  return {static_cast<std::size_t>(padded), header.bits, shape.metric};
}

}  // namespace

IvfFile open_ivf_rq(const std::shared_ptr<const Input>& input, std::span<const std::byte> bytes) {
  const auto header = load<Header>(bytes.data());
  const Shape shape = checked_coded_shape(
      *input, {header.version, header.dimension, header.lists, header.metric, header.rows});
  check_flags(*input, header.flags, kFlags);
  const RqShape codes = checked_rq_shape(*input, header, shape);

  const std::size_t elements = shape.lists * shape.dimension;
  Body body = read_body(*input, shape, elements, layout_of(codes));
  std::span<const std::byte> model = body.model.bytes;
  std::vector<float> centroids = take_floats(*input, model, elements, "centroids");
  const auto space = std::make_shared<RqSpace>(shape.dimension, shape.metric, +header.seed);
  auto lists = std::make_shared<RqLists>(input, shape, std::move(body), codes, space, centroids);
  IvfFile file = file_of("ivf_rq", std::move(centroids), std::move(lists));
  file.code_space = space;
  file.details = {{"rq_bits", std::to_string(codes.bits)}};
  return file;
}

void write_ivf_rq(Metric metric, Rows centroids, std::size_t bits, ListSpool& rows, Sink& sink,
                  Job& job) {
  const std::size_t dimension = centroids.dimension;
  const RqShape shape{SignFormat::padded(dimension), bits, metric};
  const Header header{.dimension = static_cast<std::int32_t>(dimension),
                      .padded = static_cast<std::int32_t>(shape.dimension),
                      .lists = static_cast<std::int32_t>(centroids.count()),
                      .metric = static_cast<std::uint32_t>(metric),
                      .bits = static_cast<std::uint32_t>(bits),
                      .rows = static_cast<std::int64_t>(rows.row_count()),
                      .plane_bytes = static_cast<std::int32_t>(shape.dimension / 8)};
  const RqSpace space(dimension, metric, header.seed);
  Output out(sink, job);
  out.write_value(header);
  out.write(std::as_bytes(centroids.values));
  const auto write_payload = [&](std::size_t list, const EncodedIds& ids) {
    if (ids.count * shape.code_bytes() > INT32_MAX) fail_as_too_long(list);
    const std::vector<float> centroid = space.rotated(centroids.row(list));
    std::vector<std::byte> planes(ids.count * shape.code_bytes());
    std::vector<float> factors(ids.count * shape.factors());
    for_each_block(rows, list, metric, job, [&](std::size_t first, Rows block) {
      std::vector<float> residuals(shape.dimension * kBlockRows);
      transpose_block(block, 0, dimension, residuals.data());
      for (std::size_t j = 0; j < dimension; ++j) {
        const float centre = centroids.row(list)[j];
        for (std::size_t t = 0; t < kBlockRows; ++t) residuals[j * kBlockRows + t] -= centre;
      }
      space.rotation().apply<kBlockRows>(residuals.data());
      encode_rq_block(shape, residuals.data(), centroid.data(), block.count(),
                      &planes[first * shape.code_bytes()], &factors[first * shape.factors()]);
    });
    ids.write_prefix(out);
    out.write_value(static_cast<std::int32_t>(planes.size()));
    out.write(ids.bytes);
    out.write(planes);
    out.write_array(factors);
  };
  write_lists(rows, layout_of(shape), write_payload, out, job);
  out.flush();
}

}  // namespace nearmost::paimon
