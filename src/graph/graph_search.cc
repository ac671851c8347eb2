#include "graph/graph_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/scratch.h"

namespace nearmost {
namespace {

// A walk of width w costs about as much as scanning this many times w rows.
constexpr double kScannedRowsPerHop = 40;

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
    : graph_(std::move(graph)), ids_(std::move(ids)) {}

// A filter only widens the walk: rejected nodes are bridges like any others. If too few eligible
// nodes turn up, it walks again as much wider as that suggests, or scans if that is cheaper.
void GraphSearch::search(const GraphQuery& query, WalkOptions walk, const RowFilter& filter) const {
  const Scratch<Workspace> work;
  const std::size_t k = query.state.best.k();
  const std::size_t ef = std::max(walk.width, k);
  const auto rows = static_cast<double>(ids_.size());
  const double allowed = std::min(rows, static_cast<double>(filter.count().value_or(ids_.size())));
  const double widest =
      filter.active() ? allowed / kScannedRowsPerHop : std::max(1024.0, rows / 16);
  query.state.stats.width = ef;
  walk.width = ef;
  walk.results = k;
  if (query.scores_all) walk.growth = 0;
  work->hidden.clear();
  for (const std::uint32_t position : query.state.hidden)
    work->hidden.push_back(graph_.numbering.node_of(position));
  walk.excluded = work->hidden;

  for (double share = allowed / rows; share > 0;) {
    if (filter.active()) {
      // The ranks that should hold k eligible nodes, with some to spare.
      const double ranks = std::min(rows, (1.25 * static_cast<double>(k) + 2) / share);
      walk.results = static_cast<std::size_t>(ranks);
      walk.width = static_cast<std::size_t>(
          std::clamp(static_cast<double>(ef) / std::pow(share, kWidthPower), 2 * ranks, 2 * rows));
    }
    if (static_cast<double>(walk.width) > widest) break;
    walk.capacity =
        query.scores_all
            ? walk.width
            : std::max(walk.width, std::min(k + spare_for(k), walk.width + walk.width / 2));
    work->walker.walk(graph_, query.estimates, walk);
    if (graph_.linked() < ids_.size()) {
      work->walker.scan_range(query.estimates, graph_.linked(), ids_.size());
      work->walker.beam().sort();
    }
    // Ranks far past those that the walk was after are not to be trusted.
    const std::size_t trusted = walk.results + walk.results / 5;
    const std::size_t found = keep_eligible(filter, trusted, *work);
    if (found >= k) {
      query.state.stats.plan = Plan::graph;
      score(query, filter, true, *work);
      return;
    }
    if (!filter.active()) break;
    share = std::min(share / 2, (static_cast<double>(found) + 0.5) / static_cast<double>(trusted));
  }
  query.state.stats.plan = filter.active() ? Plan::filtered_scan : Plan::scan;
  // A scan misses no node, so it keeps only as many as its estimates' errors call for.
  const std::size_t kept =
      std::max(std::min(ef, 4 * k) + 8, filter.active() ? 0 : ef / (query.scores_all ? 1 : 8));
  scan(query, kept + 2 * spare_for(k), filter, *work);
  work->candidates = work->walker.beam().entries();
  score(query, {}, false, *work);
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
    const auto nodes =
        std::static_pointer_cast<const std::vector<Node>>(filter.ids->memo(identity_, [&] {
          return std::make_shared<const std::vector<Node>>(allowed_nodes(*filter.ids));
        }));
    walker.scan(query.estimates, *nodes);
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

// Ascending, since a scan in that order crosses far fewer pages.
std::vector<Node> GraphSearch::allowed_nodes(const IdFilter& filter) const {
  const Numbering& numbering = graph_.numbering;
  std::vector<std::uint64_t> marks(ceil_div(ids_.size(), 64));
  const auto mark = [&](std::uint32_t position) {
    const Node node = numbering.node_of(position);
    marks[node / 64] |= std::uint64_t{1} << (node % 64);
  };
  if (filter.count() > ids_.size() / (ids_.is_identity() ? 1 : 16)) {
    for (std::uint32_t position = 0; position < ids_.size(); ++position) {
      if (filter.allows(ids_[position])) mark(position);
    }
  } else if (ids_.is_identity()) {
    filter.for_each([&](std::int64_t id) {
      if (static_cast<std::uint64_t>(id) < ids_.size()) mark(id);
    });
  } else {
    const auto id_of = [&](std::uint32_t position) { return ids_[position]; };
    if (const std::scoped_lock lock(sorting_); positions_by_id_.empty()) {
      std::vector<std::uint32_t> order(ids_.size());
      std::iota(order.begin(), order.end(), 0);
      if (!std::ranges::is_sorted(order, {}, id_of)) std::ranges::sort(order, {}, id_of);
      positions_by_id_ = std::move(order);
    }
    filter.for_each([&](std::int64_t id) {
      std::ranges::for_each(std::ranges::equal_range(positions_by_id_, id, {}, id_of), mark);
    });
  }
  std::vector<Node> nodes;
  IdFilter(std::move(marks)).for_each([&](std::int64_t node) { nodes.push_back(node); });
  return nodes;
}

// Goes down the candidates until the next estimate is beyond the k-th result by more than any
// estimate so far has been too high.
void GraphSearch::score(const GraphQuery& query, const RowFilter& filter, bool with_twins,
                        Workspace& work) const {
  constexpr std::size_t kMostAtOnce = 32;
  constexpr float kMargin = 0.1F;
  const std::size_t count = work.candidates.size();
  // A filter leaves few candidates to judge the estimates by, and beside its cost a few more rows
  // are little.
  const bool is_plain_walk = query.state.stats.plan == Plan::graph && !filter.active();
  const std::size_t least = query.state.best.k() + (is_plain_walk ? 2 : 10);
  const std::size_t certain = query.scores_all ? count : std::max(least, count / 8);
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
