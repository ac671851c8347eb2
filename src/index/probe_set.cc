#include "index/probe_set.h"

#include <algorithm>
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
      if (hides_rows) states[i]->hidden = probes_[probe].first_copy;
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
  const auto own = std::ranges::find(hits, position, &Hit::position);
  if (own != hits.end()) own_distance = own->distance;
  first_copy = position;
  neighbours.clear();
  for (const Hit& hit : hits) {
    if (hit.distance == own_distance) {
      first_copy = std::min(*first_copy, hit.position);
    } else {
      neighbours.push_back(hit);
    }
  }
  copies = own_distance ? hits.size() - neighbours.size() - 1 : 0;
  // Where all the hits tie, the row itself may be the next.
  is_crowded =
      position && may_have_more &&
      (own_distance ? neighbours.size() < k : hits.front().distance == hits.back().distance);
}

void ProbeSet::learn_truth(const Engine& oracle, std::span<const std::uint32_t> which,
                           std::size_t k, Prepare prepare, Job& job) {
  constexpr std::size_t kMostCopies = 512;
  std::vector<std::uint32_t> left(which.begin(), which.end());
  for (std::size_t spare = 1; spare <= kMostCopies; spare *= 8) {
    const std::size_t asked = k + (probes_.front().position ? spare : 0);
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
    return hit.distance <= reach && hit.distance != own_distance && hit.position != position;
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
  // What cannot be hidden takes places of its own. A dense graph has one node for all the copies.
  const SearchKind kind = engine_.search_kind();
  const bool hides_rows = kind.walks_graph || kind.reads_sectors;
  const bool hides_copies = kind.walks_graph && !engine_.is_sparse();
  std::map<std::size_t, std::vector<std::uint32_t>> by_spare;
  for (const std::uint32_t probe : which) {
    const Probe& own = probes_[probe];
    by_spare[(own.position && !hides_rows ? 1 : 0) + (hides_copies ? 0 : own.copies)].push_back(
        probe);
  }
  for (const auto& [spare, some] : by_spare) {
    search(engine_, some, k + spare, hides_rows, set_up, count, job);
  }
  return outcomes;
}

}  // namespace nearmost
