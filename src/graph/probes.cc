#include "graph/probes.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "scan/list_scan.h"
#include "store/table_source.h"

namespace nearmost {
namespace {

float count_distances(std::span<const Hit> ascending) {
  float count = 1;
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    count += static_cast<float>(ascending[i].distance != ascending[i - 1].distance);
  }
  return count;
}

}  // namespace

std::vector<Probe> draw_probes(const StoredRows& rows, Job& job) {
  constexpr std::size_t kProbes = 128;
  constexpr std::size_t kNeighbours = 64;
  const std::size_t count = rows.column.size();
  std::vector<Probe> probes(kProbes);
  QueryBatch batch;
  const QueryStates states = batch.resize(kProbes);
  Random random(count);
  for (std::size_t i = 0; i < kProbes; ++i) {
    probes[i].position = random.in_part(i, kProbes, count);
    probes[i].vector.resize(rows.scorer.dimension());
    rows.decode(probes[i].position, probes[i].vector.data());
    states[i]->start(Query(probes[i].vector), kNeighbours + 1);
  }
  job.begin("sampling", 0);
  const PartLoader loader(
      std::make_shared<TableSource>(rows, IdTable().with_rows({}, count), nullptr),
      std::make_shared<PartCache>(0));
  scan_lists(loader, states, std::vector<std::uint32_t>(kProbes), {}, job);
  for (std::size_t i = 0; i < kProbes; ++i) {
    for (const Hit& hit : states[i]->best.sort()) {
      if (hit.position != probes[i].position) probes[i].neighbours.push_back(hit);
    }
  }
  return probes;
}

float distance_growth(std::span<const Probe> probes, Metric metric) {
  std::vector<float> powers;
  for (const Probe& probe : probes) {
    if (probe.reach() <= 0) continue;
    // Copies share a node, so they take one rank in a walk.
    const std::span<const Hit> all = probe.neighbours;
    const float ranks = count_distances(all) / count_distances(all.first(kProbeResults));
    if (ranks < 2) continue;
    powers.push_back(std::log(probe.neighbours.back().distance / probe.reach()) / std::log(ranks));
  }
  if (metric == Metric::inner_product || powers.empty()) return 0;
  std::ranges::sort(powers);
  return std::min(powers[powers.size() / 2], kMostGrowth);
}

}  // namespace nearmost
