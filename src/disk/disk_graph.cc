#include "disk/disk_graph.h"

#include <numeric>
#include <unordered_map>

#include "disk/page_batch.h"

namespace nearmost {

Scorer node_scorer(const RowFormat& format, const Quantizer* quantizer) {
  return {format.metric, quantizer != nullptr ? quantizer->codec()
                                              : element_codec(format.dtype, format.dimension)};
}

DiskGraph::DiskGraph(const DiskShape& shape, std::shared_ptr<const NodeLists> node_lists,
                     std::shared_ptr<const Quantizer> row_quantizer, Guide trained)
    : lists(std::move(node_lists)),
      quantizer(std::move(row_quantizer)),
      guide(std::move(trained)),
      nodes(node_scorer(shape.format, quantizer.get()), shape.graph.degree, lists) {
  if (quantizer) unquantized.emplace(node_scorer(shape.format, nullptr), 0, lists);
}

std::shared_ptr<const DiskGraph> DiskGraph::open(const DiskFile& file, const DiskShape& shape) {
  const Container& container = *file.container;
  const RowFormat& format = shape.format;
  const std::size_t rows = container.number("disk.rows", 1, INT32_MAX);
  auto sizes =
      container.array<std::uint32_t>("disk.lists", container.number("disk.lists", 1, rows));
  if (std::accumulate(sizes.begin(), sizes.end(), 0UL) != rows) {
    container.input()->damaged("its lists do not hold {} rows", rows);
  }
  const auto lists = std::make_shared<const NodeLists>(std::move(sizes));
  const auto graph = std::make_shared<DiskGraph>(
      shape, lists,
      format.is_quantized() ? std::make_shared<Quantizer>(format, container) : nullptr,
      Guide::open(container, format.metric, lists->count(), shape.codes));
  graph->nodes.open(file, "disk.nodes.sectors");
  if (graph->unquantized) graph->unquantized->open(file, "disk.originals.sectors");
  graph->codes = container.column("disk.codes", lists->blocks(), graph->guide.block_bytes(),
                                  Placement::resident);
  graph->positions = container.column("disk.positions", lists->nodes(), sizeof(std::uint32_t));
  if (container.has("disk.ids")) {
    graph->ids = container.column("disk.ids", lists->nodes(), sizeof(std::int64_t));
  }
  return graph;
}

void DiskGraph::save(ContainerContents& contents) const {
  contents.set("disk.rows", rows());
  contents.set("disk.lists", lists->count());
  contents.add("disk.lists", Column::of(lists->sizes()));
  if (quantizer) quantizer->save(contents);
  guide.save(contents);
  contents.add("disk.codes", codes);
  contents.add("disk.positions", positions);
  if (ids.size() != 0) contents.add("disk.ids", ids);
  contents.add("disk.nodes.sectors", nodes.stored());
  if (unquantized) contents.add("disk.originals.sectors", unquantized->stored());
}

Query DiskGraph::encoded(const Query& query, std::vector<float>& room) const {
  if (!quantizer) return query;
  room.assign(query.values.begin(), query.values.end());
  quantizer->round_trip(room.data());
  return Query(room);
}

void DiskGraph::read_rows(std::span<const std::uint32_t> wanted_positions, float* vectors,
                          Job& job) const {
  std::vector<bool> is_wanted(rows());
  for (const std::uint32_t position : wanted_positions) {
    if (position < rows()) is_wanted[position] = true;
  }
  std::unordered_map<std::uint32_t, Node> node_of;
  positions.preload(job);
  for (std::size_t list = 0; list < lists->count(); ++list) {
    for (Node node = lists->first_node(list); node < lists->end_node(list); ++node) {
      const auto position = positions.at<std::uint32_t>(node);
      if (position < rows() && is_wanted[position]) node_of[position] = node;
    }
  }

  const PagedRecords& records = originals();
  PageBatch batch;
  for (std::size_t i = 0; i < wanted_positions.size(); ++i) {
    const auto found = node_of.find(wanted_positions[i]);
    if (found == node_of.end()) continue;
    const RecordPlace place = records.place_of(found->second);
    batch.clear();
    batch.add(records, place.page);
    batch.start();
    batch.finish();
    records.scorer().codec->decode(records.layout().record(batch.page(0), place.index),
                                   vectors + i * records.scorer().dimension());
  }
}

}  // namespace nearmost
