#include "index/probe_set.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/held_out.h"

namespace nearmost {

ProbeSet ProbeSet::of_rows(const Engine& engine, Job& job) {
  const std::vector<std::uint32_t> positions = held_out_positions(engine.info().count);
  SparseBuffer queries;
  engine.stand_ins(positions, queries, job);
  ProbeSet set(engine, std::move(queries));
  for (std::size_t i = 0; i < positions.size(); ++i) set.probes_[i].position = positions[i];
  return set;
}

ProbeSet::ProbeSet(const Engine& engine, SparseBuffer queries)
    : engine_(engine),
      queries_(std::move(queries)),
      probes_(engine.is_sparse() ? queries_.rows().count()
                                 : queries_.values.size() / engine.info().dimension) {}

void ProbeSet::search(const Engine& engine, std::span<const std::uint32_t> which, std::size_t k,
                      bool hides_rows, Prepare prepare,
                      FunctionRef<void(std::uint32_t, QueryState&)> take, Job& job) const {
  constexpr std::size_t kTogether = 1024;
  const std::size_t dimension = engine.info().dimension;
  QueryBatch batch;
  for (std::size_t first = 0; first < which.size(); first += kTogether) {
    const QueryStates states = batch.resize(std::min(kTogether, which.size() - first));
    SparseBuffer sparse{.offsets = {0}, .coordinates = {}, .values = {}};
    for (std::size_t i = 0; i < states.size(); ++i) {
      const std::size_t probe = which[first + i];
      if (engine.is_sparse()) {
        sparse.append(row_of(queries_.rows(), probe));
        states[i]->start({}, k);
      } else {
        states[i]->start(Query({&queries_.values[probe * dimension], dimension}), k);
      }
      if (hides_rows) states[i]->hidden = probes_[probe].hidden;
    }
    SearchOptions options{.k = static_cast<std::int64_t>(k)};
    prepare(options, states);
    if (engine.is_sparse()) {
      engine.search_sparse(sparse.rows(), states, options, {}, job);
    } else {
      engine.search(states, options, {}, job);
    }
    for (std::size_t i = 0; i < states.size(); ++i) take(which[first + i], *states[i]);
  }
}

void ProbeSet::Probe::learn(std::span<const Hit> hits, std::size_t k, bool may_have_more) {
  // A near copy is this much nearer than the last hit, in squared distance.
  constexpr float kNearShare = 0.05F;
  const auto own = std::ranges::find(hits, position, &Hit::position);
  const auto is_copy = [&](const Hit& hit) {
    return own != hits.end() && std::abs(hit.distance - own->distance) <=
                                    kNearShare * (hits.back().distance - own->distance);
  };
  hidden.clear();
  neighbours.clear();
  if (position) hidden.push_back(*position);
  for (const Hit& hit : hits) {
    if (hit.position == position) continue;
    if (is_copy(hit)) {
      hidden.push_back(hit.position);
    } else {
      neighbours.push_back(hit);
    }
  }
  std::ranges::sort(hidden);
  // Where all the hits tie, the row itself may be the next.
  is_crowded =
      position && may_have_more &&
      (own != hits.end() ? neighbours.size() < k : hits.front().distance == hits.back().distance);
}

// Near copies show only beside a row that is not one, so a search must have room for them all.
std::size_t ProbeSet::usual_hidden() const {
  std::vector<std::size_t> counts;
  for (const Probe& probe : probes_) {
    if (!probe.is_crowded && !probe.hidden.empty()) counts.push_back(probe.hidden.size());
  }
  std::ranges::sort(counts);
  return counts.empty() ? 1 : counts[counts.size() * 9 / 10];
}

void ProbeSet::learn_truth(const Engine& oracle, std::span<const std::uint32_t> which,
                           std::size_t k, Prepare prepare, Job& job) {
  constexpr std::size_t kMostCopies = 512;
  std::vector<std::uint32_t> left(which.begin(), which.end());
  for (std::size_t spare = usual_hidden(); spare <= kMostCopies; spare *= 8) {
    const std::size_t asked = k + (are_rows() ? spare : 0);
    const auto learn = [&](std::uint32_t probe, QueryState& state) {
      const std::span<const Hit> hits = state.best.sort();
      probes_[probe].learn(hits, k, hits.size() == asked);
    };
    search(oracle, left, asked, false, prepare, learn, job);
    std::erase_if(left, [&](std::uint32_t probe) { return !probes_[probe].is_crowded; });
  }
}

std::vector<std::uint32_t> ProbeSet::usable(std::size_t count) const {
  std::vector<std::uint32_t> some;
  for (std::uint32_t probe = 0; probe < std::min(count, size()); ++probe) {
    if (!probes_[probe].is_crowded) some.push_back(probe);
  }
  return some;
}

// The farther half of the probes are widened, by e for each standard deviation. More than that cost
// ordinary queries more than it gave to odd ones.
void ProbeSet::measure_remoteness(std::size_t count, std::size_t k, Prepare prepare, Job& job) {
  // Inner products grow with the query's length, which makes it no harder.
  if (engine_.info().metric == Metric::inner_product) return;
  std::vector<float> distances;
  const auto note = [&](std::uint32_t, QueryState& state) { distances.push_back(state.reach); };
  search(engine_, usable(count), k, true, prepare, note, job);
  std::ranges::sort(distances);
  const auto percentile = [&](std::size_t percent) {
    return distances[distances.size() * percent / 100];
  };
  // These two lie 1.8 standard deviations apart, and outliers move neither.
  const float deviation = std::log(percentile(90) / percentile(30)) / 1.8F;
  // Where centroids recede more quickly than this, a query's reach says little of its needs.
  const float least_start = engine_.search_kind().probes_lists ? 3 : 0;
  // Far below it, as in few dimensions, measuring the reach would only slow each query.
  if (percentile(90) < least_start / 3) return;
  if (percentile(30) > 0 && std::isnormal(deviation) && deviation > 0)
    remoteness_ = {std::max(percentile(50), least_start), 1 / deviation};
}

void ProbeSet::adopt_truth(Ids ids) {
  const std::size_t each = ids.size() / probes_.size();
  for (std::size_t i = 0; i < probes_.size(); ++i) {
    const Ids own = ids.subspan(i * each, each);
    probes_[i].ids.assign(own.begin(), own.end());
  }
}

std::size_t ProbeSet::Probe::count_right(std::span<const Hit> hits, std::size_t k,
                                         bool are_exact) const {
  if (!ids.empty()) {
    const auto wanted = std::span(ids).first(k);
    return std::ranges::count_if(wanted, [&](std::int64_t id) {
      return std::ranges::find(hits, id, &Hit::id) != hits.end();
    });
  }
  // An oracle that came back short vouches for no distance.
  const float reach = neighbours.size() < k ? kInfinity : neighbours[k - 1].distance;
  const auto right = std::ranges::count_if(hits, [&](Hit hit) {
    if (!are_exact) {
      const auto known = std::ranges::find(neighbours, hit.position, &Hit::position);
      if (known == neighbours.end()) return false;
      hit = *known;
    }
    return hit.distance <= reach && !std::ranges::binary_search(hidden, hit.position);
  });
  return std::min<std::size_t>(right, k);
}

std::vector<ProbeSet::Outcome> ProbeSet::judge(std::span<const std::uint32_t> which, std::size_t k,
                                               Prepare prepare, Job& job) const {
  std::vector<Outcome> outcomes(size());
  bool are_exact = false;
  const auto set_up = [&](SearchOptions& options, QueryStates queries) {
    prepare(options, queries);
    are_exact = options.refine || engine_.fidelity() == Fidelity::exact;
  };
  const auto count = [&](std::uint32_t probe, QueryState& state) {
    outcomes[probe] = {probes_[probe].count_right(state.best.unordered(), k, are_exact),
                       state.stats.rows_scanned};
  };
  // What cannot be hidden takes places of its own.
  const SearchKind kind = engine_.search_kind();
  const bool hides_rows = kind.walks_graph || kind.reads_sectors;
  std::map<std::size_t, std::vector<std::uint32_t>> by_spare;
  for (const std::uint32_t probe : which) {
    by_spare[hides_rows ? 0 : probes_[probe].hidden.size()].push_back(probe);
  }
  for (const auto& [spare, some] : by_spare) {
    search(engine_, some, k + spare, hides_rows, set_up, count, job);
  }
  return outcomes;
}

}  // namespace nearmost
