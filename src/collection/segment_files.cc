#include "collection/segment_files.h"

#include <algorithm>
#include <array>

#include "collection/log.h"
#include "io/checksum.h"

namespace nearmost {
namespace {

// A container starts with its options and ends with checksums of its last section's blocks.
constexpr std::uint64_t kStampedBytes = std::uint64_t{64} << 10;

std::shared_ptr<IndexSlot> whole_slot(const Segment& segment) {
  auto slot = std::make_shared<IndexSlot>();
  slot->is_whole = true;
  slot->covered = segment.rows();
  return slot;
}

}  // namespace

std::shared_ptr<const Table> SegmentFiles::save_table(std::uint64_t number, const Table& table,
                                                      Job& job) const {
  ContainerContents contents = table.contents();
  contents.set("identity", segment_identity(collection_id_, number));
  folder_.write_container(file_name(number, FileKind::docs), std::move(contents), job);
  return open_table({.number = number,
                     .rows = table.rows(),
                     .first_doc_id = table.doc_id(0),
                     .last_doc_id = table.doc_id(table.rows() - 1)});
}

std::shared_ptr<const Table> SegmentFiles::open_table(const SegmentEntry& entry) const {
  const auto file = folder_.read_container(file_name(entry.number, FileKind::docs));
  if (file->number("identity", 0, UINT64_MAX) != segment_identity(collection_id_, entry.number)) {
    file->input()->damaged("it holds the documents of another segment");
  }
  auto table = std::make_shared<Table>(*layout_, file);
  if (table->rows() != entry.rows || table->doc_id(0) != entry.first_doc_id ||
      table->doc_id(entry.rows - 1) != entry.last_doc_id) {
    file->input()->damaged("its documents are not those that the manifest lists");
  }
  return table;
}

std::shared_ptr<IndexSlot> SegmentFiles::build_index(const Segment& segment, std::size_t column,
                                                     const Context& context) const {
  std::shared_ptr<IndexSlot> slot = whole_slot(segment);
  const Cells& cells = (*segment.table)[column];
  if (const VectorField* field = layout_->vectors(column)) {
    slot->vectors = field->build(cells, *segment.dead, context);
  } else {
    Job job(context);
    slot->inverted.emplace((*layout_)[column], cells, job);
  }
  return slot;
}

std::shared_ptr<IndexSlot> SegmentFiles::save_index(const Segment& segment, std::size_t column,
                                                    const IndexSlot& index, std::uint64_t file,
                                                    const Context& context) const {
  const std::string name = index_file_name((*layout_)[column], file);
  if (index.vectors) {
    folder_.write(name, [&](Sink& sink) { index.vectors->save(sink, context); });
  } else {
    ContainerContents contents;
    index.inverted->save(contents);
    Job job(context);
    folder_.write_container(name, std::move(contents), job);
  }
  return open_index(segment, {column, file, stamp_of(segment, column, Input(folder_.read(name)))});
}

std::shared_ptr<IndexSlot> SegmentFiles::open_index(const Segment& segment,
                                                    const IndexEntry& entry) const {
  const Field& field = (*layout_)[entry.column];
  const std::string name = index_file_name(field, entry.file);
  const std::shared_ptr<const RangeReader> reader = folder_.read(name);
  const Input input(reader);
  if (stamp_of(segment, entry.column, input) != entry.stamp) {
    input.damaged("it is not the index that was saved for field '{}' of this segment", field.name);
  }
  std::shared_ptr<IndexSlot> slot = whole_slot(segment);
  slot->file = entry.file;
  slot->stamp = entry.stamp;
  if (!field.is_vector()) {
    slot->inverted_file = folder_.read_container(name);
    slot->inverted.emplace(*slot->inverted_file);
    return slot;
  }
  const IndexInfo found = slot->vectors.emplace(open(reader, folder_.index_options())).info();
  const IndexInfo wanted = layout_->vectors(entry.column)->prototype().info();
  if (found.type != wanted.type || found.metric != wanted.metric ||
      (field.is_dense() && found.dimension != wanted.dimension) ||
      found.count != (*segment.table)[entry.column].values()) {
    input.damaged("its type, metric or size is not that of field '{}'", field.name);
  }
  return slot;
}

// An index file is an ordinary one, which says nothing of its segment. The stamp ties its bytes to
// the field's definition, the segment's identity and its document bounds.
std::uint64_t SegmentFiles::stamp_of(const Segment& segment, std::size_t column,
                                     const Input& file) const {
  const std::uint64_t size = file.size().value_or(0);
  const std::uint64_t edge = std::min(size, kStampedBytes);
  const std::array<std::uint64_t, 8> facts = {
      field_hash((*layout_)[column]),
      segment_identity(collection_id_, segment.number),
      segment.rows(),
      segment.table->doc_id(0),
      segment.table->doc_id(segment.rows() - 1),
      size,
      checksum(file.fetch(Extent{0, edge}).bytes),
      checksum(file.fetch(Extent{size - edge, edge}).bytes)};
  return checksum(std::as_bytes(std::span(facts)));
}

}  // namespace nearmost
