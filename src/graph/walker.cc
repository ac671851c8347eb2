#include "graph/walker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace nearmost {
namespace {

constexpr std::size_t kScanStep = 32;

}  // namespace

void Walker::walk(const Graph& graph, NodeScorer& scorer, const WalkOptions& options) {
  at_least(distances_, graph.layers.front().degree() + 2 * kScanStep);
  visits_.reset(graph.linked());
  enter(graph, scorer, options);
  for (std::size_t level = options.from_first_node ? 0 : graph.layers.size() - 1;
       level > options.level; --level) {
    descend(graph.layers[level], scorer, options);
  }
  search(graph.layers[options.level], scorer, options);
}

void Walker::enter(const Graph& graph, NodeScorer& scorer, const WalkOptions& options) {
  std::array<Node, 4> starts{};
  std::size_t count = 1;
  if (!options.from_first_node && graph.entries + graph.late_entries.size() > 1) {
    beam_.reset(starts.size());
    const auto consider = [&](Nodes some) {
      scorer.score(some, distances_.data());
      beam_.insert(some, distances_.data());
      nodes_scored_ += some.size();
    };
    std::array<Node, kScanStep> nodes;
    for (Node first = 0; first < graph.entries; first += kScanStep) {
      std::iota(nodes.begin(), nodes.end(), first);
      consider(std::span(nodes).first(std::min(kScanStep, graph.entries - first)));
    }
    for (const Node& node : graph.late_entries) consider({&node, 1});
    count = std::max<std::size_t>(beam_.entries().size(), 1);
    std::ranges::transform(beam_.entries(), starts.begin(), &Neighbour::node);
  }
  beam_.reset(options.capacity);
  // A graph's only entry cannot be passed over.
  if (options.excluded && (count > 1 || options.excluded != starts[0]))
    visits_.add({&*options.excluded, 1});
  admitted_ = visits_.count();
  visits_.add(std::span(starts).first(count));
  admit(visits_.count(), scorer);
}

void Walker::descend(const Layer& layer, NodeScorer& scorer, const WalkOptions& options) {
  while (const std::optional<Node> node = beam_.take(1)) {
    visits_.add(layer.links_of(*node));
    fetch_codes(admitted_, scorer, options);
    admit(visits_.count(), scorer);
  }
  beam_.forget_expansions();
}

// A hop waits on memory twice, for links and then for codes. So the next node is chosen one hop
// early, and its neighbours' codes travel while those of the hop before are scored. A CPU drops
// prefetches when too many miss the TLB, which is why they are asked for twice.
void Walker::search(const Layer& layer, NodeScorer& scorer, const WalkOptions& options) {
  // How far, for the usual query, the node a third of the way to `width` is.
  const float spare_ranks = static_cast<float>(options.width - options.results) / 3;
  const float stop_ratio =
      std::pow(1 + spare_ranks / static_cast<float>(options.results), options.growth);
  for (;;) {
    const std::size_t waiting_end = visits_.count();
    const std::optional<Node> node = beam_.take(options.width);
    if (!node && admitted_ == waiting_end) return;
    if (node) {
      if (const std::optional<Node> next = beam_.peek(options.width)) layer.prefetch_links(*next);
      visits_.add(layer.links_of(*node));
    }
    fetch_codes(waiting_end, scorer, options);
    admit(waiting_end, scorer);
    if (options.growth != 0) beam_.limit_to(options.results - 1, stop_ratio);
    if (const std::optional<Node> next = beam_.peek(options.width)) layer.prefetch_links(*next);
    fetch_codes(waiting_end, scorer, options);
  }
}

void Walker::fetch_codes(std::size_t first, NodeScorer& scorer, const WalkOptions& options) const {
  const std::size_t count = std::min(visits_.count() - first, options.prefetch_nodes);
  scorer.prefetch(visits_.logged(first, first + count), options.prefetch_lines);
}

void Walker::admit(std::size_t end, NodeScorer& scorer) {
  const Nodes nodes = visits_.logged(std::exchange(admitted_, end), end);
  scorer.score(nodes, distances_.data());
  beam_.insert(nodes, distances_.data());
  nodes_scored_ += nodes.size();
}

void Walker::scan(NodeScorer& scorer, Nodes nodes) {
  std::array<float, kScanStep + simd::kScoreSlack> distances;
  nodes_scored_ += nodes.size();
  while (!nodes.empty()) {
    const Nodes step = nodes.first(std::min(kScanStep, nodes.size()));
    nodes = nodes.subspan(step.size());
    const Nodes next = nodes.first(std::min(kScanStep, nodes.size()));
    scorer.prefetch(next, 0);
    scorer.score(step, distances.data());
    scorer.prefetch(next, 0);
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
