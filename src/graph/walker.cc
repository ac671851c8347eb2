#include "graph/walker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace nearmost {
namespace {

constexpr std::size_t kScanStep = 32;

Nodes take_step(Nodes& nodes) {
  const Nodes step = nodes.first(std::min(kScanStep, nodes.size()));
  nodes = nodes.subspan(step.size());
  return step;
}

template <class Take>
void for_steps(Node begin, Node end, const Take& take) {
  std::array<Node, kScanStep> nodes;
  for (; begin < end; begin += nodes.size()) {
    std::iota(nodes.begin(), nodes.end(), begin);
    take(std::span(nodes).first(std::min<std::size_t>(nodes.size(), end - begin)));
  }
}

}  // namespace

void Walker::walk(const Graph& graph, NodeScorer& scorer, const WalkOptions& options) {
  scorer_ = &scorer;
  options_ = options;
  at_least(distances_, graph.layers.front().degree() + 2 * kScanStep);
  visits_.reset(graph.linked());
  enter(graph);
  for (std::size_t level = options.from_first_node ? 0 : graph.layers.size() - 1;
       level > options.level; --level) {
    descend(graph.layers[level]);
  }
  search(graph.layers[options.level]);
}

void Walker::enter(const Graph& graph) {
  std::array<Node, 4> starts{};
  std::size_t count = 1;
  if (!options_.from_first_node && graph.entries + graph.late_entries.size() > 1) {
    beam_.reset(starts.size());
    for_steps(0, graph.entries, [&](Nodes nodes) { admit(nodes); });
    for (Nodes late = graph.late_entries; !late.empty();) admit(take_step(late));
    count = std::max<std::size_t>(beam_.entries().size(), 1);
    std::ranges::transform(beam_.entries(), starts.begin(), &Neighbour::node);
  }
  beam_.reset(options_.capacity);
  const auto start = [&] {
    admitted_ = visits_.count();
    visits_.add(std::span(starts).first(count));
    admit_visits(visits_.count());
  };
  // A walk must start somewhere, even if that is excluded.
  const bool must_start = std::ranges::all_of(std::span(starts).first(count), [&](Node node) {
    return std::ranges::find(options_.excluded, node) != options_.excluded.end();
  });
  if (must_start) start();
  if (!options_.excluded.empty()) visits_.add(options_.excluded);
  start();
}

void Walker::descend(const Layer& layer) {
  while (const std::optional<Node> node = beam_.take(1)) {
    visits_.add(layer.links_of(*node));
    fetch_codes(admitted_);
    admit_visits(visits_.count());
  }
  beam_.forget_expansions();
}

// A hop waits on memory twice, for links and then for codes. So the next node is chosen one hop
// early, and its neighbours' codes travel while those of the hop before are scored. A CPU drops
// prefetches when too many miss the TLB, which is why they are asked for twice.
void Walker::search(const Layer& layer) {
  const std::size_t width = options_.width;
  const std::size_t results = options_.results;
  const bool stops_early = options_.growth != 0;
  // How far, for the usual query, the node a third of the way to `width` is.
  const float spare_ranks = static_cast<float>(width - results) / 3;
  const float stop_ratio =
      stops_early ? std::pow(1 + spare_ranks / static_cast<float>(results), options_.growth) : 1;
  for (;;) {
    const std::size_t waiting_end = visits_.count();
    const std::optional<Node> node = beam_.take(width);
    if (!node && admitted_ == waiting_end) return;
    if (node) {
      if (const std::optional<Node> next = beam_.peek(width)) layer.prefetch_links(*next);
      visits_.add(layer.links_of(*node));
    }
    fetch_codes(waiting_end);
    admit_visits(waiting_end);
    if (stops_early) beam_.limit_to(results - 1, stop_ratio);
    if (const std::optional<Node> next = beam_.peek(width)) layer.prefetch_links(*next);
    fetch_codes(waiting_end);
  }
}

void Walker::fetch_codes(std::size_t first) const {
  const std::size_t count = std::min(visits_.count() - first, options_.prefetch_nodes);
  scorer_->prefetch(visits_.logged(first, first + count), options_.prefetch_lines);
}

void Walker::admit(Nodes nodes) {
  scorer_->score(nodes, distances_.data());
  beam_.insert(nodes, distances_.data());
  nodes_scored_ += nodes.size();
}

void Walker::admit_visits(std::size_t end) {
  admit(visits_.logged(std::exchange(admitted_, end), end));
}

void Walker::scan(NodeScorer& scorer, Nodes nodes) {
  std::array<float, kScanStep + simd::kScoreSlack> distances;
  nodes_scored_ += nodes.size();
  while (!nodes.empty()) {
    const Nodes step = take_step(nodes);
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
  for_steps(begin, end, [&](Nodes nodes) { scan(scorer, nodes); });
}

}  // namespace nearmost
