#include "graph/walker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace nearmost {
namespace {

constexpr std::size_t kScanStep = 32;
// A scan offers this many to the beam at a time.
constexpr std::size_t kScanStretch = 4 * kScanStep;
constexpr std::size_t kMostTogether = 8;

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
  adopt(options);
  at_least(distances_, kMostTogether * graph.layers.front().degree() + 2 * kScanStep);
  visits_.reset(graph.linked());
  enter(graph);
  for (std::size_t level = options.from_first_node ? 0 : graph.layers.size() - 1;
       level > options.level; --level) {
    descend(graph.layers[level]);
  }
  search(graph.layers[options.level], 0);
}

// The beam has dropped nodes that are now in reach, so all that were met are scored again.
void Walker::widen(const Graph& graph, const WalkOptions& options) {
  adopt(options);
  beam_.reset(options.capacity);
  for (Nodes met = visits_.logged_since(excluded_visits_); !met.empty(); stop_early()) {
    nodes_scored_ -= std::min(kScanStep, met.size());
    admit(take_step(met));
  }
  search(graph.layers[options.level], 2 * kMostTogether);
}

void Walker::adopt(const WalkOptions& options) {
  options_ = options;
  // How far, for the usual query, the node a third of the way to the width is.
  const float spare_ranks = static_cast<float>(options.width - options.results) / 3;
  stop_ratio_ = std::pow(1 + spare_ranks / static_cast<float>(options.results), options.growth);
}

void Walker::stop_early() {
  if (options_.growth != 0) beam_.limit_to(options_.results - 1, stop_ratio_);
}

void Walker::enter(const Graph& graph) {
  std::array<Node, 4> best{};
  std::size_t count = 1;
  if (!options_.from_first_node && graph.entries + graph.late_entries.size() > 1) {
    beam_.reset(best.size());
    for_steps(0, graph.entries, [&](Nodes nodes) { admit(nodes); });
    for (Nodes late = graph.late_entries; !late.empty();) admit(take_step(late));
    count = std::max<std::size_t>(beam_.entries().size(), 1);
    std::ranges::transform(beam_.entries(), best.begin(), &Neighbour::node);
  }
  const Nodes starts = std::span(best).first(count);
  beam_.reset(options_.capacity);
  excluded_visits_ = visits_.add(options_.excluded).size();
  const Nodes allowed = visits_.add(starts);
  // A walk must start somewhere, even if that is excluded.
  admit(allowed.empty() ? starts : allowed);
}

void Walker::descend(const Layer& layer) {
  for (Node node = 0; !beam_.take(1, {&node, 1}).empty();) admit(visit_links(layer, {&node, 1}));
  beam_.forget_expansions();
}

// A hop waits on memory twice, for links and then for codes, so nodes are expanded in rounds that
// wait together. The first rounds are small, since each changes which nodes are best. Later most
// nodes in reach get expanded in any order, and a round is chosen before the last one is scored.
void Walker::search(const Layer& layer, std::size_t hops) {
  constexpr std::size_t kHopsToSettle = 7;
  std::array<Node, kMostTogether> taken;
  const auto take_round = [&] {
    const std::size_t most = std::min(taken.size(), 1 + hops / 2);
    const Nodes nodes = beam_.take(options_.width, std::span(taken).first(most));
    for (const Node node : nodes) layer.prefetch_links(node);
    hops += nodes.size();
    return nodes;
  };
  for (Nodes round = take_round(); !round.empty();) {
    const Nodes fresh = visit_links(layer, round);
    round = hops >= kHopsToSettle ? take_round() : Nodes();
    admit(fresh);
    stop_early();
    if (round.empty()) round = take_round();
  }
}

// Returns the neighbours that are new, whose codes are then on their way.
Nodes Walker::visit_links(const Layer& layer, Nodes nodes) {
  const std::size_t before = visits_.count();
  // Where the visit itself can fetch them, that saves a loop whose length cannot be predicted.
  const simd::NodeFetch fetch = options_.prefetch_nodes >= layer.degree()
                                    ? scorer_->fetch_by_number(options_.prefetch_lines)
                                    : simd::NodeFetch{};
  for (const Node node : nodes) {
    const Nodes fresh = visits_.add(layer.links_of(node), fetch);
    if (fetch.bytes != 0) continue;
    scorer_->prefetch(fresh.first(std::min(fresh.size(), options_.prefetch_nodes)),
                      options_.prefetch_lines);
  }
  return visits_.logged_since(before);
}

void Walker::admit(Nodes nodes) {
  scorer_->score(nodes, distances_.data());
  beam_.insert(nodes, distances_.data());
  nodes_scored_ += nodes.size();
}

void Walker::scan(NodeScorer& scorer, Nodes nodes) {
  std::array<float, kScanStretch + simd::kScoreSlack> distances;
  nodes_scored_ += nodes.size();
  while (!nodes.empty()) {
    const Nodes stretch = nodes.first(std::min(kScanStretch, nodes.size()));
    for (std::size_t done = 0; done < stretch.size(); done += kScanStep) {
      const Nodes step = take_step(nodes);
      scorer.prefetch(nodes.first(std::min(kScanStep, nodes.size())), 0);
      scorer.score(step, &distances[done]);
    }
    beam_.collect(stretch, distances.data());
  }
}

void Walker::scan_range(NodeScorer& scorer, Node begin, Node end) {
  for_steps(begin, end, [&](Nodes nodes) { scan(scorer, nodes); });
}

}  // namespace nearmost
