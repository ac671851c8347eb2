#include "graph/walker.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/tune.h"

namespace nearmost {
namespace {

constexpr std::size_t kScanStep = 32;

}  // namespace

void Walker::forget_visits(std::size_t nodes) {
  at_least(marks_, nodes);
  last_node_ = nodes - 1;
  if (++mark_ != 0) return;
  std::ranges::fill(marks_, 0);
  mark_ = 1;
}

void Walker::walk(const Graph& graph, NodeScorer& scorer, const WalkOptions& options) {
  const std::size_t most_links = graph.layers.front().degree();
  at_least(fresh_, 2 * most_links);
  at_least(distances_, most_links + simd::kScoreSlack);
  at_least(admitted_, most_links);
  forget_visits(graph.linked());
  enter(graph, scorer, options);
  for (std::size_t level = options.from_first_node ? 0 : graph.layers.size() - 1;
       level > options.level; --level) {
    search_layer(graph.layers[level], scorer, 1, options);
    beam_.forget_expansions();
  }
  search_layer(graph.layers[options.level], scorer, options.width, options);
}

void Walker::enter(const Graph& graph, NodeScorer& scorer, const WalkOptions& options) {
  const std::size_t entries = options.from_first_node ? 1 : graph.entries;
  std::array<Neighbour, 4> best;
  beam_.reset(best.size());
  scan_range(scorer, 0, entries);
  beam_.sort();
  const std::size_t count = std::ranges::copy(beam_.entries(), best.begin()).out - best.begin();
  beam_.reset(options.capacity);
  for (const Neighbour entry : std::span(best).first(count)) {
    if (entry.node() == options.excluded && count > 1) continue;
    marks_[entry.node()] = mark_;
    beam_.insert(entry);
  }
  if (options.excluded) marks_[*options.excluded] = mark_;
}

// A hop waits on memory twice, for links and then for codes. So the next node is chosen one hop
// early, and its neighbours' codes travel while those of the hop before are scored.
void Walker::search_layer(const Layer& layer, NodeScorer& scorer, std::size_t width,
                          const WalkOptions& options) {
  Nodes waiting;
  Node* buffer = fresh_.data();
  Node* other = buffer + layer.degree();
  static const bool pipe = tune("PIPE", 1);
  for (;;) {
    const std::optional<Node> node = beam_.take(width);
    if (!node && waiting.empty()) return;
    Nodes next;
    if (node) {
      next = unvisited(layer.links_of(*node), buffer);
      scorer.prefetch(next.first(std::min(next.size(), options.prefetch_nodes)),
                      options.prefetch_lines);
      std::swap(buffer, other);
    }
    if (!pipe) {
      admit(next, scorer, layer, width);
      continue;
    }
    admit(std::exchange(waiting, next), scorer, layer, width);
  }
}

Nodes Walker::unvisited(Nodes links, Node* out) {
  std::uint8_t* const marks = marks_.data();
  const std::uint8_t mark = mark_;
  const Node last = last_node_;
  std::size_t count = 0;
  for (const Node link : links) {
    // Checksums vouch for a file's bytes, not for the program that wrote them.
    const Node node = std::min(link, last);
    out[count] = node;
    count += static_cast<std::size_t>(std::exchange(marks[node], mark) != mark);
  }
  return {out, count};
}

void Walker::admit(Nodes nodes, NodeScorer& scorer, const Layer& layer, std::size_t width) {
  if (nodes.empty()) return;
  float* const distances = distances_.data();
  std::uint32_t* const admitted = admitted_.data();
  scorer.score(nodes, distances);
  nodes_scored_ += nodes.size();
  const float bar = beam_.bar();
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    admitted[count] = i;
    count += static_cast<std::size_t>(distances[i] < bar);
  }
  const std::size_t link_bytes = layer.links.row_bytes();
  const std::byte* links = layer.links.contiguous();
  for (const std::uint32_t i : std::span(admitted, count)) {
    if (beam_.insert({distances[i], nodes[i]}) < width)
      prefetch(links + nodes[i] * link_bytes, link_bytes);
  }
}

void Walker::scan(NodeScorer& scorer, Nodes nodes) {
  std::array<float, kScanStep + simd::kScoreSlack> distances;
  nodes_scored_ += nodes.size();
  while (!nodes.empty()) {
    const Nodes step = nodes.first(std::min(kScanStep, nodes.size()));
    nodes = nodes.subspan(step.size());
    scorer.prefetch(nodes.first(std::min(kScanStep, nodes.size())), 0);
    scorer.score(step, distances.data());
    for (std::size_t i = 0; i < step.size(); ++i) {
      if (!(distances[i] > beam_.bar())) beam_.append({distances[i], step[i]});
    }
  }
}

void Walker::scan_range(NodeScorer& scorer, Node begin, Node end) {
  std::array<Node, kScanStep> nodes;
  for (; begin < end; begin += nodes.size()) {
    std::iota(nodes.begin(), nodes.end(), begin);
    scan(scorer, std::span(nodes).first(std::min<std::size_t>(nodes.size(), end - begin)));
  }
}

}  // namespace nearmost
