#include "graph/builder.h"

#include <algorithm>

#include "base/random.h"
#include "graph/held_out.h"
#include "graph/layer_builder.h"
#include "graph/node_plan.h"

namespace nearmost {
namespace {

// Where a scan finds the near links, one node in this many is walked to, for the long ones.
constexpr std::ptrdiff_t kNodesPerSampled = 16;

std::vector<std::uint32_t> twins_so_far(const Graph& graph, std::size_t rows) {
  std::vector<std::uint32_t> next(rows, kNoTwin);
  for (std::size_t i = 0; i < graph.next_twins.size(); ++i)
    next[i] = graph.next_twins.at<std::uint32_t>(i);
  return next;
}

// New rows may be copies of rows that are linked already, which a walk finds.
void find_linked_originals(const Graph& graph, const LinkRequest& request,
                           std::span<std::uint32_t> originals, Workers& workers, Job& job) {
  const std::size_t first = graph.linked();
  job.for_ranges(originals.size(), 16, [&](std::size_t begin, std::size_t end, std::size_t number) {
    Worker& worker = workers[number];
    for (std::size_t i = begin; i < end; ++i) {
      if (originals[i] != first + i) continue;
      worker.scorer->aim_at_node(first + i);
      worker.walker.walk(graph, *worker.scorer, {.width = 8, .capacity = 8});
      const std::uint32_t nearest =
          graph.numbering.position_of(worker.walker.beam().entries().front().node());
      if (request.identity.same(nearest, first + i)) originals[i] = nearest;
    }
  });
  for (std::uint32_t& original : originals) {
    if (original >= first) original = originals[original - first];
  }
}

// Chains the twins, and returns the nodes of the other rows, ascending.
std::vector<Node> set_twins_aside(Graph& graph, std::span<const std::uint32_t> originals,
                                  std::size_t first) {
  std::vector<std::uint32_t> next = twins_so_far(graph, first + originals.size());
  std::vector<Node> nodes;
  for (std::uint32_t position = first; position < next.size(); ++position) {
    const std::uint32_t original = originals[position - first];
    if (original != position) next[position] = std::exchange(next[original], position);
  }
  for (Node node = first; node < next.size(); ++node) {
    const std::uint32_t position = graph.numbering.position_of(node);
    if (originals[position - first] == position) nodes.push_back(node);
  }
  if (nodes.size() != originals.size() || graph.next_twins.size() != 0) {
    graph.next_twins = Column::of(std::move(next));
  }
  return nodes;
}

}  // namespace

Growth growth_for(const Graph& graph, std::size_t rows) {
  if (rows >= 2 * graph.numbering.renumbered()) return Growth::rebuild;
  return rows - graph.linked() > 64 + graph.linked() / 128 ? Growth::link : Growth::wait;
}

Graph link_rows(Graph graph, const LinkRequest& request, Job& job) {
  const bool is_bulk = graph.layers.front().links.size() == 0;
  const std::size_t first = is_bulk ? 0 : graph.linked();
  Workers workers(job.threads());
  for (Worker& worker : workers) worker.scorer = request.make_scorer();
  std::vector<std::uint32_t> originals(request.originals.begin(), request.originals.end());
  if (!is_bulk) find_linked_originals(graph, request, originals, workers, job);
  std::vector<Node> nodes = set_twins_aside(graph, originals, first);

  // Random order gives the early nodes, and so the graph, long links.
  Random random(first);
  std::vector<Node> ascending = request.scan ? nodes : std::vector<Node>();
  random.shuffle(std::span(nodes));
  const auto reaches = [&](Node node, std::size_t level) {
    if (level >= graph.layers.size()) return node < graph.entries;
    return is_bulk || level == 0 ? node < graph.layers[level].prefix
                                 : level_of(node, request.shape) >= level;
  };
  graph.layers.front().prefix = first + originals.size();
  std::vector<LayerBuilder> builders;
  std::vector<std::vector<Node>> members(graph.layers.size());
  for (std::size_t level = 0; level < graph.layers.size(); ++level) {
    std::ranges::copy_if(nodes, std::back_inserter(members[level]),
                         [&](Node node) { return reaches(node, level); });
    std::vector<Node>& late = graph.layers[level].late;
    if (!is_bulk && level != 0)
      late.insert(late.end(), members[level].begin(), members[level].end());
    std::ranges::sort(late);
    builders.emplace_back(graph, level, request.shape, workers, job);
  }

  std::vector<bool> is_held_out(first + originals.size());
  for (const std::uint32_t position : held_out_positions(is_held_out.size())) {
    is_held_out[graph.numbering.node_of(position)] = is_bulk;
  }

  const GraphShape& shape = request.shape;
  // A link's place is a 32-bit number while back links are sorted.
  const bool scans = request.scan && is_held_out.size() * shape.degree <= UINT32_MAX;
  const std::size_t width =
      scans ? std::max(shape.degree, shape.build_width / 2) : shape.build_width;
  job.begin("linking", nodes.size() + (scans ? nodes.size() / kNodesPerSampled : 0));
  for (std::size_t level = graph.layers.size(); level-- > 0;) {
    // Walks come down through the level above, so its nodes must be in this one first.
    std::vector<Node>& own = members[level];
    std::erase(own, 0);
    const auto others =
        std::ranges::stable_partition(own, [&](Node node) { return reaches(node, level + 1); });
    const auto last =
        std::ranges::stable_partition(others, [&](Node node) { return !is_held_out[node]; });
    builders[level].insert({own.begin(), others.begin()}, true, width);
    if (scans && level == 0) {
      const auto sampled = std::clamp(own.begin() + std::ssize(own) / kNodesPerSampled,
                                      others.begin(), last.begin());
      builders[level].insert({others.begin(), sampled}, false, width);
      std::erase_if(ascending,
                    [&](Node node) { return is_held_out[node] && node != 0 && !reaches(node, 1); });
      builders[level].link_together(ascending, {own.begin(), sampled}, *request.scan);
    } else {
      builders[level].insert({others.begin(), last.begin()}, false, width);
    }
    builders[level].insert({last.begin(), last.end()}, false, shape.build_width);
  }
  builders.front().connect_all();
  if (!is_bulk && request.shape.upper_degree == 0) {
    // Added rows may lie far from the rest, so they get their share of the entry points.
    const std::size_t spacing = ceil_div(graph.numbering.renumbered(), graph.entries);
    std::ranges::copy_if(nodes, std::back_inserter(graph.late_entries),
                         [&](Node node) { return node % spacing == 0; });
  }
  return graph;
}

}  // namespace nearmost
