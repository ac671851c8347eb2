#include "sparse/sparse_graph.h"

#include <algorithm>

#include "base/scratch.h"
#include "graph/builder.h"
#include "graph/node_plan.h"

namespace nearmost {
namespace {

struct Shortlisted {
  std::vector<std::uint32_t> positions;
  std::vector<Hit> hits;
};

Graph linked(Graph graph, const StoredVectors& vectors, const Rarity& rarity,
             const GraphShape& shape, std::span<const std::uint32_t> originals, Job& job) {
  const Numbering numbering = graph.numbering;
  const auto make_scorer = [&]() -> std::unique_ptr<NodeScorer> {
    auto scorer = std::make_unique<SparseScorer>();
    scorer->bind(vectors, numbering, &rarity);
    return scorer;
  };
  return link_rows(std::move(graph), {shape, originals, SparseIdentity(vectors), make_scorer}, job);
}

}  // namespace

SparseGraph::SparseGraph(Graph graph, Shortlists shortlists, const SparseTable& table)
    : search_(std::move(graph), table.ids()),
      shortlists_(std::move(shortlists)),
      vectors_(table.representation()),
      ids_(table.ids()) {}

std::shared_ptr<const SparseGraph> SparseGraph::build(const SparseTable& table,
                                                      const GraphShape& shape, Job& job) {
  const StoredVectors& vectors = table.representation();
  vectors.preload(job);
  const Rarity rarity(vectors, job);
  const auto originals = find_originals(SparseIdentity(vectors), 0, table.size(), job);
  return std::make_shared<SparseGraph>(
      linked(plan_graph(shape, originals, {}), vectors, rarity, shape, originals, job),
      Shortlists().with_rows(vectors, 0, job), table);
}

std::shared_ptr<const SparseGraph> SparseGraph::open(const SparseTable& table,
                                                     const GraphShape& shape,
                                                     const Container& container) {
  return std::make_shared<SparseGraph>(Graph(container, shape, table.size()), Shortlists(container),
                                       table);
}

std::shared_ptr<const SparseGraph> SparseGraph::covering(const SparseTable& table,
                                                         const GraphShape& shape, Job& job) const {
  const Growth growth = growth_for(graph(), table.size());
  if (growth == Growth::rebuild) return build(table, shape, job);
  if (growth == Growth::wait) {
    return std::make_shared<SparseGraph>(graph(), shortlists_, table);
  }
  const StoredVectors& vectors = table.representation();
  const auto originals =
      find_originals(SparseIdentity(vectors), graph().linked(), table.size(), job);
  return std::make_shared<SparseGraph>(
      linked(graph(), vectors, Rarity(vectors, job), shape, originals, job),
      shortlists_.with_rows(vectors, graph().linked(), job), table);
}

void SparseGraph::save(ContainerContents& contents) const {
  graph().save(contents);
  shortlists_.save(contents);
}

void SparseGraph::preload(Job& job) const {
  graph().preload(job);
  shortlists_.preload(job);
}

void SparseGraph::search(SparseVector query, QueryState& state, const WalkOptions& walk,
                         const RowFilter& filter) const {
  const Scratch<SparseScorer> scorer;
  scorer->bind(vectors_, graph().numbering, nullptr);
  scorer->aim_at(query);
  const auto score = [&](std::span<const std::uint32_t> positions, float* distances) {
    for (const std::uint32_t position : positions) *distances++ = scorer->distance_to(position);
  };
  search_.search({*scorer, score, state}, walk, filter);
  if (state.stats.plan == Plan::graph) offer_shortlisted(query, *scorer, state, walk, filter);
}

void SparseGraph::offer_shortlisted(SparseVector query, SparseScorer& scorer, QueryState& state,
                                    const WalkOptions& walk, const RowFilter& filter) const {
  // About as many rows as the walk has scored.
  constexpr std::size_t kRowsPerHop = 16;
  constexpr std::size_t kAhead = 8;
  const Scratch<Shortlisted> work;
  std::vector<std::uint32_t>& positions = work->positions;
  positions.clear();
  shortlists_.append_rows(query, 1 + kRowsPerHop * walk.width / (query.size() + 1), positions);
  std::erase_if(positions, [&](std::uint32_t position) {
    return position >= ids_.size() || state.hides(position) ||
           (filter.active() && !filter.allows(ids_[position], position));
  });
  state.stats.rows_scanned += positions.size();

  const VectorReader rows(vectors_);
  std::vector<Hit>& hits = work->hits;
  hits.assign(state.best.unordered().begin(), state.best.unordered().end());
  for (const std::uint32_t position : positions) rows.prefetch_offset(position);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (i + kAhead < positions.size()) rows.prefetch_entries(positions[i + kAhead]);
    const float distance = scorer.distance_to(positions[i]);
    if (distance <= state.best.threshold())
      hits.push_back({distance, positions[i], ids_[positions[i]]});
  }
  // A row may have come from the walk and from several lists.
  std::sort(hits.begin(), hits.end());
  const auto repeats = std::ranges::unique(hits, {}, &Hit::position);
  state.best.reset(state.best.k(), state.best.threshold());
  for (const Hit& hit : std::span(hits.begin(), repeats.begin())) state.best.offer(hit);
}

}  // namespace nearmost
