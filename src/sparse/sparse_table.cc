#include "sparse/sparse_table.h"

#include <algorithm>

#include "store/row_table.h"

namespace nearmost {
namespace {

std::size_t bytes_of(Encoding encoding) { return encoding == Encoding::fp16 ? 2 : 4; }

void load_range(const Column& column, std::size_t begin, std::size_t end) {
  if (begin == end) return;
  for (std::size_t i = begin; i < end; i += Section::kBlockBytes / column.row_bytes())
    column.row(i);
  column.row(end - 1);
}

// A column's first rows get no room to spare, since most indexes never grow.
Column extended(const Column& column, std::span<const std::byte> more, Job& job) {
  if (more.empty()) return column;
  if (column.size() != 0) return column.joined_with_rows(more, job);
  Buffer copy(more.size());
  std::ranges::copy(more, copy.data());
  return {SharedBytes::of(std::move(copy)), column.row_bytes()};
}

Column with_values(const Column& column, std::span<const float> values, Job& job) {
  if (column.row_bytes() == sizeof(float)) return extended(column, std::as_bytes(values), job);
  std::vector<std::uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), to_half);
  return extended(column, std::as_bytes(std::span(halves)), job);
}

}  // namespace

void StoredVectors::preload(Job& job) const {
  if (is_loaded()) return;
  offsets.preload(job);
  coordinates.preload(job);
  values.preload(job);
}

VectorReader::VectorReader(const StoredVectors& vectors)
    : vectors_(&vectors),
      offsets_(vectors.offsets.contiguous()),
      coordinates_(vectors.coordinates.contiguous()),
      values_(vectors.values.contiguous()),
      entries_(vectors.values.size()),
      value_bytes_(vectors.values.row_bytes()),
      is_loaded_(vectors.is_loaded()) {}

void VectorReader::prefetch_entries(std::uint32_t position, std::size_t most_bytes) const {
  if (!is_loaded_) return;
  const StoredVector row = (*this)[position];
  for (const std::span<const std::byte> bytes : {row.coordinate_bytes(), row.value_bytes()}) {
    const std::size_t size = std::min(bytes.size(), most_bytes);
    prefetch(bytes.data(), size);
    prefetch(bytes.data() + size);
  }
}

void VectorReader::load_row(std::uint32_t position) const {
  const auto begin = vectors_->offsets.at<std::uint64_t>(position);
  const auto end = vectors_->offsets.at<std::uint64_t>(position + 1);
  if (!is_row(begin, end)) return;
  load_range(vectors_->coordinates, begin, end);
  load_range(vectors_->values, begin, end);
}

void VectorReader::damaged(std::uint32_t position) const {
  vectors_->input->damaged("the offsets of row {} are no range of its entries", position);
}

SparseTable::SparseTable(const SparseFormat& format)
    : format_(format),
      originals_{Column::of(std::vector<std::uint64_t>{0}),
                 {SharedBytes{}, sizeof(std::uint32_t)},
                 {SharedBytes{}, bytes_of(format.dtype)},
                 nullptr},
      representation_(originals_) {
  if (format.is_quantized()) representation_.values = {SharedBytes{}, bytes_of(format.quantize)};
}

SparseTable::SparseTable(const SparseFormat& format, const Container& container,
                         Placement placement)
    : format_(format), ids_(container, container.number("count", 0, kMostTableRows)) {
  const std::uint64_t entries = container.number("sparse.entries", 0, size() * kMostSparseEntries);
  originals_ = {container.column("sparse.offsets", size() + 1, sizeof(std::uint64_t), placement),
                container.column("sparse.coordinates", entries, sizeof(std::uint32_t), placement),
                container.column("sparse.values", entries, bytes_of(format.dtype),
                                 format.is_quantized() ? Placement::mapped : placement),
                container.input()};
  representation_ = originals_;
  if (format.is_quantized()) {
    representation_.values =
        container.column("sparse.halves", entries, bytes_of(format.quantize), placement);
  }
}

SparseTable SparseTable::with_rows(const SparseRows& rows, Ids ids, Job& job) const {
  if (size() + rows.count() > kMostTableRows) {
    fail(ErrorCode::resource_exhausted, "an index holds at most {} rows", kMostTableRows);
  }
  SparseBuffer storage;
  const SparseRows sorted = check_and_sort(rows, "row", storage, job, format_.limit());
  const SparseVector entries = entries_of(sorted);
  std::vector<std::uint64_t> ends(sorted.count());
  for (std::size_t row = 0; row < ends.size(); ++row) {
    ends[row] = originals_.values.size() + (sorted.offsets[row + 1] - sorted.offsets[0]);
  }
  SparseTable longer = *this;
  longer.ids_ = ids_.with_rows(ids, sorted.count());
  longer.originals_ = {extended(originals_.offsets, std::as_bytes(std::span(ends)), job),
                       extended(originals_.coordinates, std::as_bytes(entries.coordinates), job),
                       with_values(originals_.values, entries.values, job), originals_.input};
  longer.representation_ = longer.originals_;
  if (format_.is_quantized()) {
    longer.representation_.values = with_values(representation_.values, entries.values, job);
  }
  return longer;
}

void SparseTable::save(ContainerContents& contents) const {
  contents.set("count", size());
  contents.set("sparse.entries", originals_.values.size());
  ids_.save(contents);
  contents.add("sparse.offsets", originals_.offsets);
  contents.add("sparse.coordinates", originals_.coordinates);
  if (format_.is_quantized()) contents.add("sparse.halves", representation_.values);
  contents.add("sparse.values", originals_.values);
}

}  // namespace nearmost
