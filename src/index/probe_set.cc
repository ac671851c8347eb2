#include "index/probe_set.h"

#include <algorithm>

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
                      FunctionRef<void(std::size_t, QueryState&)> take, Job& job) const {
  constexpr std::size_t kTogether = 1024;
  const std::size_t dimension = engine.info().dimension;
  // A row that is not hidden takes one of the places.
  if (probes_.front().position && !hides_rows) ++k;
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
      if (hides_rows) states[i]->hidden = probes_[probe].first_copy;
    }
    SearchOptions options{.k = static_cast<std::int64_t>(k)};
    prepare(options, states);
    if (engine.is_sparse()) {
      engine.search_sparse(sparse.rows(), states, options, {}, job);
    } else {
      engine.search(states, options, {}, job);
    }
    for (std::size_t i = 0; i < states.size(); ++i) take(first + i, *states[i]);
  }
}

void ProbeSet::learn_truth(const Engine& oracle, std::span<const std::uint32_t> which,
                           std::size_t k, Prepare prepare, Job& job) {
  const auto learn = [&](std::size_t i, QueryState& state) {
    Probe& probe = probes_[which[i]];
    const std::span<const Hit> hits = state.best.sort();
    probe.first_copy = probe.position;
    for (const Hit& hit : hits) {
      if (hit.position == probe.position) {
        probe.own_distance = hit.distance;
      } else {
        probe.neighbours.push_back(hit);
      }
    }
    for (const Hit& hit : hits) {
      if (hit.distance == probe.own_distance) {
        probe.first_copy = std::min(*probe.first_copy, hit.position);
      }
    }
  };
  search(oracle, which, k, false, prepare, learn, job);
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
  // A row's copies are hidden along with it, and a real query would find them at once.
  const auto is_copy = [&](const Hit& hit) { return hit.distance == own_distance; };
  const auto copies = std::ranges::count_if(
      neighbours, [&](const Hit& hit) { return hit.distance <= reach && is_copy(hit); });
  const auto others = std::ranges::count_if(hits, [&](Hit hit) {
    if (!are_exact) {
      const auto known = std::ranges::find(neighbours, hit.position, &Hit::position);
      if (known == neighbours.end()) return false;
      hit = *known;
    }
    return hit.distance <= reach && !is_copy(hit) && hit.position != position;
  });
  return std::min<std::size_t>(copies + others, k);
}

std::vector<ProbeSet::Outcome> ProbeSet::judge(std::span<const std::uint32_t> which, std::size_t k,
                                               Prepare prepare, Job& job) const {
  std::vector<Outcome> outcomes(which.size());
  bool are_exact = false;
  const auto set_up = [&](SearchOptions& options, QueryStates queries) {
    prepare(options, queries);
    are_exact = options.refine || engine_.fidelity() == Fidelity::exact;
  };
  const auto count = [&](std::size_t i, QueryState& state) {
    outcomes[i] = {probes_[which[i]].count_right(state.best.unordered(), k, are_exact),
                   state.stats.rows_scanned};
  };
  const SearchKind kind = engine_.search_kind();
  search(engine_, which, k, kind.walks_graph || kind.reads_sectors, set_up, count, job);
  return outcomes;
}

}  // namespace nearmost
