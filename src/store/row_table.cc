#include "store/row_table.h"

#include <algorithm>
#include <array>
#include <bit>

#include "io/read_scope.h"
#include "store/gather.h"
#include "store/row_loader.h"

namespace nearmost {
namespace {

constexpr std::size_t kGroup = 32;
// The quantiser's mean is learnt again as a table doubles, until it has seen this many rows.
constexpr std::size_t kRowsForSettledMean = 1000;

Scorer scorer_of_originals(const RowFormat& format) {
  return {format.metric, element_codec(format.dtype, format.dimension)};
}

void check_row_count(std::uint64_t rows) {
  if (rows > kMostTableRows) {
    fail(ErrorCode::resource_exhausted, "an index holds at most {} rows, not {}", kMostTableRows,
         rows);
  }
}

StoredRows open_rows(const Container& container, std::string_view section, Scorer scorer,
                     std::size_t count) {
  const Column column = container.column(section, count, scorer.codec->row_bytes());
  StoredRows rows{std::move(scorer), column};
  if (!column.is_addressable()) {
    rows.loader =
        std::make_shared<RowLoader>(rows, container.input(), container.block_bytes(section));
  }
  return rows;
}

template <class Rows>
void score_in_groups(const Scorer& scorer, const Rows& rows, const Query& query,
                     std::span<const std::uint32_t> positions, float* distances) {
  std::array<const std::byte*, kGroup> vectors;
  for (std::size_t first = 0; first < positions.size(); first += kGroup) {
    const std::size_t count = std::min(kGroup, positions.size() - first);
    for (std::size_t i = 0; i < count; ++i) prefetch(vectors[i] = rows.row(positions[first + i]));
    scorer.score(query, std::span(vectors).first(count), distances + first);
  }
}

}  // namespace

void StoredRows::decode(std::span<const std::uint32_t> positions, float* vectors, Job& job) const {
  const auto decode_from = [&](const auto& rows) {
    for (std::size_t i = 0; i < positions.size(); ++i) {
      scorer.codec->decode(rows.row(positions[i]), vectors + i * scorer.dimension());
    }
  };
  const ReadScope scope(job);
  if (needs_loader()) {
    decode_from(loader->load(column, positions, job));
  } else {
    decode_from(column);
  }
}

void StoredRows::score(const Query& query, std::span<const std::uint32_t> positions,
                       float* distances) const {
  if (!needs_loader()) {
    score_in_groups(scorer, column, query, positions, distances);
    return;
  }
  const Context one_thread{.threads = 1};
  Job job(one_thread);
  const std::size_t step = loader->most_positions();
  for (std::size_t first = 0; first < positions.size(); first += step) {
    const auto some = positions.subspan(first, std::min(step, positions.size() - first));
    score_in_groups(scorer, loader->load(column, some, job), query, some, distances + first);
  }
}

SharedBytes RowTable::encode_originals(const RowFormat& format, Rows rows, Job& job) {
  const auto codec = element_codec(format.dtype, format.dimension);
  Buffer encoded(rows.count() * codec->row_bytes());
  job.for_ranges(rows.count(), 8 * rows_per_task(codec->row_bytes()),
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   for (std::size_t row = begin; row < end; ++row) {
                     codec->encode(rows.row(row), encoded.data() + row * codec->row_bytes());
                   }
                 });
  return SharedBytes::of(std::move(encoded));
}

RowTable::RowTable(const RowFormat& format, SharedBytes originals, Ids ids, Job& job)
    : format_(format), originals_{scorer_of_originals(format), {}} {
  originals_.column = {std::move(originals), originals_.scorer.codec->row_bytes()};
  check_row_count(originals_.column.size());
  ids_ = ids_.with_rows(ids, originals_.column.size());
  if (format.is_quantized()) quantize_all(job);
}

RowTable::RowTable(const RowFormat& format, const Container& container)
    : format_(format),
      ids_(container, container.number("count", 0, kMostTableRows)),
      originals_(open_rows(container, "originals", scorer_of_originals(format), size())) {
  if (!format.is_quantized()) return;
  quantizer_ = std::make_shared<Quantizer>(format, container);
  codes_ = open_rows(container, "codes", {format.metric, quantizer_->codec()}, size());
}

void RowTable::quantize_all(Job& job) {
  quantizer_ = std::make_shared<Quantizer>(
      format_, size(), [&](std::size_t row, float* vector) { originals_.decode(row, vector); });
  codes_ = {{format_.metric, quantizer_->codec()},
            {encode_codes(0, job), quantizer_->codec()->row_bytes()}};
}

SharedBytes RowTable::encode_codes(std::size_t first, Job& job) const {
  const std::size_t row_bytes = quantizer_->codec()->row_bytes();
  Buffer codes((size() - first) * row_bytes);
  job.begin("encoding", size() - first);
  job.for_ranges(size() - first, rows_per_task(row_bytes),
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   std::vector<float> vector(format_.dimension);
                   for (std::size_t i = begin; i < end; ++i) {
                     originals_.decode(first + i, vector.data());
                     quantizer_->encode(vector.data(), codes.data() + i * row_bytes);
                   }
                   job.advance(end - begin);
                 });
  return SharedBytes::of(std::move(codes));
}

RowTable RowTable::with_rows(Rows rows, Ids ids, Job& job) const {
  check_row_count(size() + rows.count());
  RowTable longer = *this;
  longer.ids_ = ids_.with_rows(ids, rows.count());
  longer.originals_.column =
      originals_.column.with_rows(encode_originals(format_, rows, job).bytes);
  if (!quantizer_) return longer;
  if (size() < kRowsForSettledMean && std::bit_width(longer.size()) > std::bit_width(size())) {
    longer.quantize_all(job);
  } else {
    longer.codes_.column = codes_.column.with_rows(longer.encode_codes(size(), job).bytes);
  }
  return longer;
}

RowTable RowTable::reordered(std::span<const std::uint32_t> positions, std::uint64_t budget,
                             Job& job) const {
  ids_.column().preload(job);
  std::vector<std::int64_t> ids(positions.size());
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = ids_[positions[i]];
  RowTable copy = *this;
  copy.ids_ = IdTable().with_rows(ids, ids.size());
  copy.originals_.column = gather_rows(originals_.column, positions, budget, job);
  if (quantizer_) copy.codes_.column = gather_rows(codes_.column, positions, budget, job);
  return copy;
}

void RowTable::save(ContainerContents& contents) const {
  contents.set("count", size());
  ids_.save(contents);
  if (quantizer_) {
    quantizer_->save(contents);
    contents.add("codes", codes_.column);
  }
  contents.add("originals", originals_.column);
}

}  // namespace nearmost
