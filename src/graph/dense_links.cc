#include "graph/dense_links.h"

#include "graph/builder.h"

namespace nearmost {

Graph linked(Graph graph, const WalkSpace& space, const GraphShape& shape,
             std::span<const std::uint32_t> originals, const Cells* cells, Job& job) {
  const bool links_by_l2 = space.links_by_l2();
  const auto make_scorer = [&]() -> std::unique_ptr<NodeScorer> {
    auto scorer = std::make_unique<WalkScorer>();
    scorer->bind(space, links_by_l2);
    return scorer;
  };
  const auto scan = [&](Nodes members, std::size_t count, TakeNear take) {
    cells->for_near_nodes(space, members, count, take, job);
  };
  const ColumnIdentity identity(space.rows.column);
  LinkRequest request{shape, originals, identity, make_scorer};
  if (cells != nullptr && links_by_l2 && cells->are_even()) request.scan.emplace(scan);
  return link_rows(std::move(graph), request, job);
}

}  // namespace nearmost
