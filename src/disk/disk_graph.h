#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "disk/guide.h"
#include "disk/paged_records.h"
#include "graph/graph.h"
#include "store/quantizer.h"

namespace nearmost {

// The position of a node that stands for no row.
inline constexpr std::uint32_t kNoRow = UINT32_MAX;

// All that is chosen before a disk graph is built.
struct DiskShape {
  RowFormat format;
  GraphShape graph;
  ProductShape codes;
};

// A graph whose records stay on disk, and the codes in memory that say which to read. Immutable
// once shared.
struct DiskGraph {
  std::shared_ptr<const NodeLists> lists;
  std::shared_ptr<const Quantizer> quantizer;  // null unless the nodes' vectors are quantised
  Guide guide;
  PagedRecords nodes;
  std::optional<PagedRecords> unquantized;  // the originals, if the nodes don't hold them
  Column codes{};                           // the guide's, by block
  // By node, for filters. There are no ids if each equals its position.
  Column positions{};
  Column ids{};
  // The temporary files that a large build left its sections in.
  std::vector<SharedBytes> temporary_maps{};
  // Filters remember their allowed nodes for as long as this lives.
  std::shared_ptr<const void> identity = std::make_shared<char>();

  // Without its pages and columns.
  DiskGraph(const DiskShape& shape, std::shared_ptr<const NodeLists> node_lists,
            std::shared_ptr<const Quantizer> row_quantizer, Guide trained);

  static bool is_in(const Container& container) { return container.has("disk.lists"); }
  static std::shared_ptr<const DiskGraph> open(const DiskFile& file, const DiskShape& shape);
  void save(ContainerContents& contents) const;

  std::size_t rows() const { return lists->rows(); }
  const PagedRecords& originals() const { return unquantized ? *unquantized : nodes; }
  // A query as the nodes' vectors are encoded. It may borrow `room`.
  Query encoded(const Query& query, std::vector<float>& room) const;
  // Writes [wanted][dimension] originals, and passes over positions beyond its own.
  void read_rows(std::span<const std::uint32_t> wanted_positions, float* vectors, Job& job) const;
};

// What scores the vectors in the nodes' records.
Scorer node_scorer(const RowFormat& format, const Quantizer* quantizer);

}  // namespace nearmost
