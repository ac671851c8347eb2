#include "sparse/sparse_graph.h"

#include <algorithm>

#include "base/random.h"
#include "base/scratch.h"
#include "graph/builder.h"
#include "graph/calibration.h"
#include "graph/node_plan.h"
#include "sparse/exact_search.h"

namespace nearmost {
namespace {

struct Shortlisted {
  std::vector<std::uint32_t> positions;
  std::vector<Hit> hits;
};

// A row that stands in for a query.
struct SparseProbe {
  std::uint32_t position = 0;
  SparseBuffer storage;
  SparseVector query;
  float reach = 0;  // the distance within which a result counts as right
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

// Queries stress rare coordinates, so probes do too.
std::vector<SparseProbe> draw_probes(const StoredVectors& vectors, const Rarity& rarity, Job& job) {
  constexpr std::size_t kProbes = 128;
  // Small enough that no product with a finite row overflows.
  constexpr float kScale = 0x1p-18F;
  const std::size_t count = vectors.size();
  std::vector<SparseProbe> probes(kProbes);
  Random random(count);
  for (std::size_t i = 0; i < kProbes; ++i) {
    probes[i].position = (i * count + random.below(count)) / kProbes;
  }
  const ExactSearch exact = ExactSearch(kDefaultMemoryBudget).covering(vectors);
  exact.prepare(vectors, job);
  const VectorReader rows(vectors);
  const IdTable ids = IdTable().with_rows({}, count);
  job.for_each(kProbes, [&](std::size_t i, std::size_t) {
    SparseProbe& probe = probes[i];
    probe.query = rarity.as_query(rows[probe.position], probe.position, probe.storage);
    for (float& value : probe.storage.values) value *= kScale;
    const auto is_other = [&](std::uint32_t position) { return position != probe.position; };
    const FunctionRef<bool(std::uint32_t)> others = is_other;
    QueryState state;
    state.start({}, kProbeResults);
    exact.search({probe.query, rows, ids, {.positions = &others}, state}, job);
    probe.reach = state.best.threshold();
  });
  return probes;
}

}  // namespace

SparseGraph::SparseGraph(Graph graph, Shortlists shortlists, const SparseTable& table,
                         std::size_t default_width)
    : search_(std::move(graph), table.ids()),
      shortlists_(std::move(shortlists)),
      vectors_(table.representation()),
      ids_(table.ids()),
      default_width_(default_width) {}

std::shared_ptr<const SparseGraph> SparseGraph::build(const SparseTable& table,
                                                      const GraphShape& shape, Job& job) {
  const StoredVectors& vectors = table.representation();
  vectors.preload(job);
  const Rarity rarity(vectors, job);
  const auto originals = find_originals(SparseIdentity(vectors), 0, table.size(), job);
  auto built = std::make_shared<SparseGraph>(
      linked(plan_graph(shape, originals, {}), vectors, rarity, shape, originals, job),
      Shortlists().with_rows(vectors, 0, job), table, 0);
  built->calibrate(rarity, job);
  return built;
}

std::shared_ptr<const SparseGraph> SparseGraph::open(const SparseTable& table,
                                                     const GraphShape& shape,
                                                     const Container& container) {
  return std::make_shared<SparseGraph>(Graph(container, shape, table.size()), Shortlists(container),
                                       table, container.number("ef", 1, kMostResults));
}

std::shared_ptr<const SparseGraph> SparseGraph::covering(const SparseTable& table,
                                                         const GraphShape& shape, Job& job) const {
  const Growth growth = growth_for(graph(), table.size());
  if (growth == Growth::rebuild) return build(table, shape, job);
  if (growth == Growth::wait) {
    return std::make_shared<SparseGraph>(graph(), shortlists_, table, default_width_);
  }
  const StoredVectors& vectors = table.representation();
  const auto originals =
      find_originals(SparseIdentity(vectors), graph().linked(), table.size(), job);
  return std::make_shared<SparseGraph>(
      linked(graph(), vectors, Rarity(vectors, job), shape, originals, job),
      shortlists_.with_rows(vectors, graph().linked(), job), table, default_width_);
}

void SparseGraph::save(ContainerContents& contents) const {
  graph().save(contents);
  shortlists_.save(contents);
}

void SparseGraph::preload(Job& job) const {
  graph().preload(job);
  shortlists_.preload(job);
}

void SparseGraph::calibrate(const Rarity& rarity, Job& job) {
  job.begin("calibrating", 0);
  const std::vector<SparseProbe> probes = draw_probes(vectors_, rarity, job);
  default_width_ = calibrate_width(probes.size(), job, [&](std::size_t i, std::size_t width) {
    const SparseProbe& probe = probes[i];
    QueryState state;
    state.start({}, kProbeResults);
    search(probe.query, state,
           {.width = width, .excluded = graph().numbering.node_of(probe.position)}, {});
    return static_cast<std::size_t>(std::ranges::count_if(
        state.best.unordered(), [&](const Hit& hit) { return hit.distance <= probe.reach; }));
  });
}

void SparseGraph::search(SparseVector query, QueryState& state, const WalkOptions& walk,
                         const RowFilter& filter) const {
  const Scratch<SparseScorer> scorer;
  scorer->bind(vectors_, graph().numbering, nullptr);
  scorer->aim_at(query);
  const auto score = [&](std::span<const std::uint32_t> positions, float* distances) {
    for (const std::uint32_t position : positions) *distances++ = scorer->distance_to(position);
  };
  search_.search({*scorer, score, state.best, state.stats}, walk, filter);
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
  const std::uint32_t excluded =
      walk.excluded ? graph().numbering.position_of(*walk.excluded) : UINT32_MAX;
  std::erase_if(positions, [&](std::uint32_t position) {
    return position >= ids_.size() || position == excluded ||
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
