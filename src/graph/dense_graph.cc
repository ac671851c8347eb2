#include "graph/dense_graph.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scratch.h"
#include "graph/builder.h"
#include "graph/code_choice.h"
#include "graph/dense_links.h"
#include "graph/node_plan.h"

namespace nearmost {

DenseGraph::DenseGraph(Graph graph, WalkSpace space, const IdTable& ids,
                       std::uint64_t growth_in_thousandths)
    : search_(std::move(graph), ids),
      space_(std::move(space)),
      growth_in_thousandths_(growth_in_thousandths) {}

std::shared_ptr<const DenseGraph> DenseGraph::build(const RowTable& table, const GraphShape& shape,
                                                    Job& job) {
  const StoredRows& rows = table.representation();
  rows.column.preload(job);
  const std::vector<Probe> probes = draw_probes(rows, job);
  const auto originals = find_originals(ColumnIdentity(rows.column), 0, table.size(), job);
  WalkSpace space = WalkSpace{rows, {}, choose_codec(rows, probes, job)}.covering(rows, job);
  std::optional<Cells> cells;
  if (space.codec) cells.emplace(space, probes, shape.build_width, job);
  Graph graph =
      plan_graph(shape, originals, cells ? cells->places() : std::vector<std::uint32_t>());
  space = space.renumbered(graph.numbering, job);
  return std::make_shared<DenseGraph>(
      linked(std::move(graph), space, shape, originals, cells ? &*cells : nullptr, job), space,
      table.ids(), std::lround(1000 * distance_growth(probes, rows.scorer.metric)));
}

std::shared_ptr<const DenseGraph> DenseGraph::open(const RowTable& table, const GraphShape& shape,
                                                   const Container& container) {
  const Graph graph(container, shape, table.size());
  return std::make_shared<DenseGraph>(
      graph, WalkSpace::open(container, table.representation(), graph.numbering), table.ids(),
      container.number("walk.growth", 0, 1000 * kMostGrowth));
}

std::shared_ptr<const DenseGraph> DenseGraph::covering(const RowTable& table,
                                                       const GraphShape& shape, Job& job) const {
  Graph graph = search_.graph();
  const Growth growth = growth_for(graph, table.size());
  if (growth == Growth::rebuild) return build(table, shape, job);
  const WalkSpace space = space_.covering(table.representation(), job);
  if (growth == Growth::link) {
    const auto originals =
        find_originals(ColumnIdentity(space.rows.column), graph.linked(), table.size(), job);
    graph = linked(std::move(graph), space, shape, originals, nullptr, job);
  }
  return std::make_shared<DenseGraph>(std::move(graph), space, table.ids(), growth_in_thousandths_);
}

void DenseGraph::save(ContainerContents& contents) const {
  search_.graph().save(contents);
  space_.save(contents);
  contents.set("walk.growth", growth_in_thousandths_);
}

void DenseGraph::describe(OptionMap& details) const {
  const CodeShape shape = space_.codec ? space_.codec->shape() : CodeShape{};
  details["walk_codes"] =
      space_.codec ? fmt::format("{} x {} bits", shape.codes(), shape.nibbles ? 4 : 7) : "none";
  details["walk_bytes"] = std::to_string(search_.graph().bytes() + space_.bytes());
}

void DenseGraph::preload(Job& job) const {
  search_.graph().preload(job);
  space_.preload(job);
}

void DenseGraph::search(QueryStates queries, WalkOptions walk, const RowFilter& filter,
                        bool scores_all) const {
  walk.growth = static_cast<float>(growth_in_thousandths_) / 1000;
  const Scratch<std::array<WalkScorer, kQueriesTogether>> scorers;
  WalkScorer::aim_all(space_, queries, *scorers);
  // Past these lines of a row, the CPU's own prefetching has caught on.
  const std::size_t lead = std::min(space_.rows.column.row_bytes(), 8 * kCacheLine);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const auto score = [&](std::span<const std::uint32_t> positions, float* distances) {
      for (const std::uint32_t position : positions)
        prefetch_row(space_.rows.column, position, lead);
      space_.rows.score(queries[i]->query, positions, distances);
    };
    search_.search({(*scorers)[i], score, *queries[i], scores_all}, walk, filter);
  }
}

}  // namespace nearmost
