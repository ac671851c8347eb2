#include "graph/graph_search.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scratch.h"

namespace nearmost {
namespace {

// A walk of width w costs about as much as scanning this many times w rows.
constexpr double kScannedRowsPerHop = 30;

// The width that keeps recall grows with the rank of the last result to about this power.
constexpr double kWidthPower = 0.6;

// Estimates err, so a beam keeps more nodes than there are results to find.
std::size_t spare_for(std::size_t k) { return k + k / 2 + 4; }

}  // namespace

struct GraphSearch::Workspace {
  Walker walker;
  std::vector<Node> hidden;
  std::vector<Node> nodes;
  std::vector<Neighbour> eligible;
  std::span<const Neighbour> candidates;
};

GraphSearch::GraphSearch(Graph graph, IdTable ids)
    : graph_(std::move(graph)), ids_(std::move(ids)), allowed_(ids_) {}

// A filter only widens the walk: rejected nodes are bridges like any others. If too few eligible
// nodes turn up, it goes on as much wider as that suggests, or scans if that is cheaper.
void GraphSearch::search(const GraphQuery& query, WalkOptions walk, const RowFilter& filter) const {
  const Scratch<Workspace> work;
  const std::size_t k = query.state.best.k();
  const std::size_t ef = std::max(walk.width, k);
  const auto rows = static_cast<double>(ids_.size());
  const double share = filter.share_of(ids_.size());
  const double widest =
      filter.active() ? share * rows / kScannedRowsPerHop : std::max(1024.0, rows / 16);
  query.state.stats.width = ef;
  if (query.scores_all) walk.growth = 0;
  work->hidden.clear();
  for (const std::uint32_t position : query.state.hidden)
    work->hidden.push_back(graph_.numbering.node_of(position));
  walk.excluded = work->hidden;

  Depth depth{.ef = static_cast<double>(ef), .share = share};
  for (bool is_first = true; depth.share > 0; is_first = false) {
    size_walk(query, filter.active(), depth, walk);
    if (static_cast<double>(walk.width) > widest) break;
    if (is_first) {
      work->walker.walk(graph_, query.estimates, walk);
      query.state.reach = work->walker.beam().distance_at(Remoteness::kReachIndex);
      if (const double widening = query.state.widening(); widening > 1) {
        query.state.stats.width = static_cast<std::size_t>(depth.ef *= widening);
        continue;
      }
    } else {
      work->walker.widen(graph_, walk);
    }
    if (graph_.linked() < ids_.size()) {
      work->walker.scan_range(query.estimates, graph_.linked(), ids_.size());
      work->walker.beam().sort();
    }
    // Ranks far past those that the walk was after are not to be trusted.
    const std::size_t trusted = walk.results + walk.results / 5;
    const auto found = static_cast<double>(keep_eligible(filter, trusted, *work));
    if (found >= static_cast<double>(k)) {
      query.state.stats.plan = Plan::graph;
      score(query, filter, true, *work);
      return;
    }
    if (!filter.active()) break;
    // Chance alone seldom leaves a walk this short.
    const double expected = depth.share * static_cast<double>(trusted);
    depth.is_uneven |= found < expected - 2 * std::sqrt(expected) || depth.share < share / 2;
    depth.share = std::min(depth.share / 1.5, (found + 0.5) / static_cast<double>(trusted));
  }
  query.state.stats.plan = filter.active() ? Plan::filtered_scan : Plan::scan;
  // A scan misses no node, so it keeps only as many as its estimates' errors call for.
  const std::size_t kept =
      std::max(std::min(ef, 4 * k) + 8, filter.active() ? 0 : ef / (query.scores_all ? 1 : 8));
  scan(query, kept + 2 * spare_for(k), filter, *work);
  work->candidates = work->walker.beam().entries();
  score(query, {}, false, *work);
}

void GraphSearch::size_walk(const GraphQuery& query, bool is_filtered, const Depth& depth,
                            WalkOptions& walk) const {
  const std::size_t k = query.state.best.k();
  const auto rows = static_cast<double>(ids_.size());
  double ranks = static_cast<double>(k);
  double width = depth.ef;
  if (is_filtered) {
    // The ranks that should hold k eligible nodes, with some to spare.
    ranks = std::min(rows, (ranks + std::sqrt(ranks * (1 - depth.share)) / 2) / depth.share);
    const double measured = query.state.rules.width_power;
    // Where a filter bars the nearest rows, the results all lie at the edge of the walk.
    const double power =
        depth.is_uneven || measured == 0 ? std::max(kWidthPower, measured) : measured;
    width = std::min(
        std::max(width / std::pow(depth.share, power), (depth.is_uneven ? 2 : 1.2) * ranks),
        2 * rows);
  }
  walk.results = static_cast<std::size_t>(ranks);
  walk.width = static_cast<std::size_t>(width);
  walk.capacity = query.scores_all
                      ? walk.width
                      : std::max(walk.width, std::min(walk.results + spare_for(walk.results),
                                                      walk.width + walk.width / 2));
}

// Makes candidates of the beam's nodes that have an eligible row, and counts those among its first
// `trusted`.
std::size_t GraphSearch::keep_eligible(const RowFilter& filter, std::size_t trusted,
                                       Workspace& work) const {
  const std::span<const Neighbour> entries = work.walker.beam().entries();
  if (!filter.active()) return (work.candidates = entries).size();
  for (const Neighbour entry : entries) graph_.numbering.prefetch_position(entry.node());
  work.eligible.clear();
  for (const Neighbour entry : entries) {
    const std::uint32_t position = graph_.numbering.position_of(entry.node());
    bool eligible = passes(filter, position);
    if (!eligible)
      graph_.for_each_twin(position,
                           [&](std::uint32_t twin) { return !(eligible = passes(filter, twin)); });
    if (eligible) work.eligible.push_back(entry);
  }
  work.candidates = work.eligible;
  if (entries.size() <= trusted) return work.eligible.size();
  return std::lower_bound(work.eligible.begin(), work.eligible.end(), entries[trusted]) -
         work.eligible.begin();
}

void GraphSearch::scan(const GraphQuery& query, std::size_t width, const RowFilter& filter,
                       Workspace& work) const {
  Walker& walker = work.walker;
  walker.beam().reset(std::min(width, ids_.size()));
  if (filter.count() && filter.positions == nullptr) {
    const auto node_of = [&](std::uint32_t position) { return graph_.numbering.node_of(position); };
    walker.scan(query.estimates, *allowed_.of(*filter.ids, node_of));
  } else {
    constexpr std::size_t kStep = 1024;
    for (Node begin = 0; begin < ids_.size(); begin += kStep) {
      work.nodes.clear();
      for (Node node = begin; node < std::min(ids_.size(), begin + kStep); ++node) {
        if (passes(filter, graph_.numbering.position_of(node))) work.nodes.push_back(node);
      }
      walker.scan(query.estimates, work.nodes);
    }
  }
  walker.beam().sort();
}

// Goes down the candidates until the next estimate is beyond the k-th result by more than any
// estimate so far has been too high.
void GraphSearch::score(const GraphQuery& query, const RowFilter& filter, bool with_twins,
                        Workspace& work) const {
  constexpr std::size_t kMostAtOnce = 32;
  constexpr float kMargin = 0.2F;
  const std::size_t count = work.candidates.size();
  // A filter leaves few candidates to judge the estimates by, and beside its cost a few more rows
  // are little. Neither holds if it barred only the odd node, as deletions do.
  const bool is_plain_walk =
      query.state.stats.plan == Plan::graph && 10 * count > 9 * work.walker.beam().entries().size();
  const std::size_t least = query.state.best.k() + (is_plain_walk ? 2 : 10);
  const std::size_t certain =
      query.scores_all ? count : std::max(least, query.state.stats.width / 12);
  std::array<float, kMostAtOnce> distances;
  std::array<std::uint32_t, kMostAtOnce> positions;
  float least_excess = kInfinity;
  float most_excess = -kInfinity;
  std::size_t next = 0;
  for (;;) {
    const float limit =
        query.state.best.threshold() + most_excess + kMargin * (most_excess - least_excess);
    const std::size_t most =
        std::min(count, next + (next < certain ? std::min(kMostAtOnce, certain - next) : 12));
    std::size_t end = next;
    while (end < most && (end < certain || !(work.candidates[end].distance() > limit))) ++end;
    if (end == next) break;
    const std::size_t step = end - next;
    for (std::size_t i = next; i < std::min(count, end + 12); ++i)
      graph_.numbering.prefetch_position(work.candidates[i].node());
    for (std::size_t i = 0; i < step; ++i) {
      positions[i] = graph_.numbering.position_of(work.candidates[next + i].node());
      prefetch_row(graph_.next_twins, positions[i], 1);
      prefetch_row(ids_.column(), positions[i], 1);
    }
    query.score(std::span(positions).first(step), distances.data());
    for (std::size_t i = 0; i < step; ++i) {
      const float distance = distances[i];
      const std::uint32_t position = positions[i];
      const float excess = work.candidates[next++].distance() - distance;
      least_excess = std::min(least_excess, excess);
      most_excess = std::max(most_excess, excess);
      if (distance > query.state.best.threshold()) continue;
      const auto offer = [&](std::uint32_t row) {
        if (passes(filter, row)) query.state.best.offer({distance, row, ids_[row]});
        return true;
      };
      offer(position);
      if (with_twins) graph_.for_each_twin(position, offer);
    }
  }
  query.state.stats.rows_scanned += work.walker.take_nodes_scored();
  query.state.stats.rows_scored += next;
}

}  // namespace nearmost
