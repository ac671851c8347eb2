#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/function_ref.h"
#include "base/job.h"
#include "graph/candidates.h"
#include "graph/graph.h"

namespace nearmost {

struct LinkRequest {
  const GraphShape& shape;
  // From find_originals(), for the rows to link: all of them, or those after graph.linked().
  std::span<const std::uint32_t> originals;
  const RowIdentity& identity;
  FunctionRef<std::unique_ptr<NodeScorer>()> make_scorer;
  // If given, a bulk build walks only to a sample of the nodes.
  std::optional<NearScan> scan{};
};

enum class Growth : std::uint8_t {
  wait,     // searches scan the rows that have no links yet
  link,     // which copies the links, and so waits for a share of the rows
  rebuild,  // the rows have doubled since the codes and the width were chosen
};

// What to do with a graph whose index has grown to this many rows. Each row's share of the work
// stays constant, however small the batches.
Growth growth_for(const Graph& graph, std::size_t rows);

// Links a graph from plan_graph(), or adds rows to a copy of a finished one. Every row is then
// reachable from node 0, and the links are the same at any thread count.
Graph link_rows(Graph graph, const LinkRequest& request, Job& job);

}  // namespace nearmost
