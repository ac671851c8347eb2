#include "graph/dense_links.h"

#include "graph/builder.h"

namespace nearmost {

Graph linked(Graph graph, const WalkSpace& space, const GraphShape& shape,
             std::span<const std::uint32_t> originals, Job& job) {
  const auto make_scorer = [&]() -> std::unique_ptr<NodeScorer> {
    auto scorer = std::make_unique<WalkScorer>();
    scorer->bind(space);
    return scorer;
  };
  return link_rows(std::move(graph),
                   {shape, originals, ColumnIdentity(space.rows.column), make_scorer}, job);
}

}  // namespace nearmost
