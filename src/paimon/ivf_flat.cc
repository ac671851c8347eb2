#include "paimon/ivf_flat.h"

#include <algorithm>

#include "paimon/list_ids.h"
#include "paimon/list_parts.h"
#include "scan/row_part.h"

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
constexpr std::size_t kHeaderBytes = 64;

std::uint64_t payload_size(const ListEntry& entry, std::size_t dimension) {
  return kIdPrefixBytes + entry.id_bytes + entry.rows * dimension * sizeof(float);
}

// A payload is the id prefix, the ids, then the FP32 rows.
class FlatLists final : public ListSource {
 public:
  FlatLists(const std::shared_ptr<const Input>& input, const Shape& shape,
            std::vector<ListEntry> table)
      : input_(input),
        scorer_{shape.metric, element_codec(Encoding::fp32, shape.dimension)},
        parts_(input, std::move(table), scorer_.codec->row_bytes()) {}

  std::size_t dimension() const override { return scorer_.dimension(); }
  std::size_t list_count() const override { return parts_.list_count(); }
  std::size_t parts_in(std::size_t list) const override { return parts_.parts_in(list); }
  PartSize size_of(PartId part) const override { return parts_.size_of(part); }

  const Input* plan(PartId part, std::vector<Extent>& extents) const override {
    const ListEntry& entry = parts_.entry(part.list);
    const ListParts::IdPlace place = id_place(entry);
    if (parts_.is_streamed(part.list)) {
      const std::size_t row_bytes = scorer_.codec->row_bytes();
      extents.push_back(parts_.id_extent(part, place));
      extents.push_back({place.ids + entry.id_bytes + parts_.first_row(part) * row_bytes,
                         size_of(part).rows * row_bytes});
    } else {
      extents.push_back({place.prefix, payload_size(entry, dimension())});
    }
    return input_.get();
  }

  std::shared_ptr<const Part> load(PartId part,
                                   std::span<const SharedBytes> fetched) const override {
    const ListEntry& entry = parts_.entry(part.list);
    const PartSize size = size_of(part);
    const auto front = fetched.front().bytes;
    std::vector<std::int64_t> ids;
    if (parts_.is_streamed(part.list)) {
      ids = parts_.decode(part, id_place(entry), front);
    } else {
      ids.resize(size.rows);
      decode_ids(*input_, front.subspan(kIdPrefixBytes, entry.id_bytes),
                 read_id_prefix(*input_, front, entry), ids);
    }
    const SharedBytes& back = fetched.back();
    const std::size_t vector_bytes = size.rows * scorer_.codec->row_bytes();
    return std::make_shared<RowPart>(RowRun{
        .scorer = scorer_,
        .rows = back.slice(back.bytes.size() - vector_bytes, vector_bytes),
        .ids = SharedBytes::of(std::move(ids)),
        .memory_bytes =
            size.rows * sizeof(std::int64_t) + (input_->in_place() ? 0 : size.stored_bytes)});
  }

 private:
  static ListParts::IdPlace id_place(const ListEntry& entry) {
    const auto offset = static_cast<std::uint64_t>(entry.offset);
    return {offset, offset + kIdPrefixBytes};
  }

  std::shared_ptr<const Input> input_;
  Scorer scorer_;
  ListParts parts_;
};

}  // namespace

IvfFile open_ivf_flat(const std::shared_ptr<const Input>& input, std::span<const std::byte> bytes) {
  const auto header = load<Header>(bytes.data());
  const Shape shape = checked_shape(
      *input, {header.version, header.dimension, header.lists, header.metric, header.rows});
  check_flags(*input, header.flags, kFlags);
  check_reserved(*input, bytes.subspan(sizeof header));

  const std::size_t elements = shape.lists * shape.dimension;
  const SharedBytes model = input->fetch(
      Extent{kHeaderBytes, elements * sizeof(float) + shape.lists * sizeof(ListEntry)});
  std::span<const std::byte> rest = model.bytes;
  std::vector<float> centroids = take_floats(*input, rest, elements, "centroids");
  std::uint64_t size = kHeaderBytes + model.bytes.size();
  std::vector<ListEntry> table = read_list_table(*input, rest, shape, [&](const ListEntry& entry) {
    size = std::max(size, entry.offset + payload_size(entry, shape.dimension));
    return payload_size(entry, shape.dimension);
  });
  return {.type = "ivf_flat",
          .input = input,
          .shape = shape,
          .size = size,
          .centroids = std::move(centroids),
          .lists = std::make_shared<FlatLists>(input, shape, std::move(table))};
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
  write_lists(
      rows, [&](const ListEntry& entry) { return payload_size(entry, dimension); }, write_payload,
      out, job);
  out.flush();
}

}  // namespace nearmost::paimon
