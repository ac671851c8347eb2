#include "graph/code_choice.h"

#include <algorithm>
#include <numeric>

#include "graph/beam.h"
#include "graph/walk_space.h"
#include "train/principal_axes.h"
#include "train/typical_rows.h"

namespace nearmost {
namespace {

// Beyond these, finding and applying the axes costs more than shorter codes save.
constexpr std::size_t kMostDimensionsToReduce = 4096;
constexpr std::size_t kMostAxes = 512;

std::vector<CodeShape> shapes_by_cost(std::size_t dimension) {
  std::vector<CodeShape> shapes;
  for (const bool nibbles : {true, false}) {
    CodeShape shape{1, nibbles};
    for (; shape.codes() < dimension; ++shape.lines) {
      if (dimension <= kMostDimensionsToReduce && shape.codes() <= (nibbles ? kMostAxes : 0))
        shapes.push_back(shape);
    }
    shapes.push_back(shape);
  }
  std::ranges::stable_sort(shapes, {},
                           [](CodeShape shape) { return std::pair(shape.lines, shape.nibbles); });
  return shapes;
}

// The share of a probe's true results that its codes put among twice as many.
double agreement(const StoredRows& rows, const std::shared_ptr<const WalkCodec>& codec,
                 const Probe& probe, Job& job) {
  std::vector<std::byte> gathered;
  for (const Hit& hit : probe.neighbours) {
    std::copy_n(rows.column.row(hit.position), rows.column.row_bytes(),
                std::back_inserter(gathered));
  }
  const StoredRows near{rows.scorer,
                        {SharedBytes::of(std::move(gathered)), rows.column.row_bytes()}};
  const WalkSpace space = WalkSpace{near, {}, codec}.covering(near, job);
  WalkScorer scorer;
  QueryBatch batch;
  const QueryStates one = batch.resize(1);
  one[0]->query = Query(probe.vector);
  WalkScorer::aim_all(space, one, {&scorer, 1});
  std::vector<Node> order(probe.neighbours.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<float> estimates(order.size() + simd::kScoreSlack);
  scorer.score(order, estimates.data());
  // Equal estimates must not keep the true order, which would flatter them.
  std::ranges::sort(order, std::less{},
                    [&](Node i) { return Neighbour(estimates[i], order.size() - i); });
  const auto right = std::count_if(order.begin(), order.begin() + 2 * kProbeResults, [&](Node i) {
    return probe.neighbours[i].distance <= probe.reach();
  });
  return std::min(1.0, static_cast<double>(right) / kProbeResults);
}

bool ranks_well(const StoredRows& rows, const std::shared_ptr<const WalkCodec>& codec,
                std::span<const Probe> probes, Job& job) {
  std::vector<double> shares(probes.size());
  job.for_each(probes.size(), [&](std::size_t i, std::size_t) {
    Job alone(job);
    shares[i] = agreement(rows, codec, probes[i], alone);
  });
  std::ranges::sort(shares);
  const double mean =
      std::accumulate(shares.begin(), shares.end(), 0.0) / static_cast<double>(shares.size());
  // A good mean can hide a tight cluster that the codes cannot see into.
  return mean >= 0.95 && shares[shares.size() / 50] >= 0.55;
}

}  // namespace

std::shared_ptr<const WalkCodec> choose_codec(const StoredRows& rows, std::span<const Probe> probes,
                                              Job& job) {
  const std::size_t dimension = rows.scorer.dimension();
  const std::vector<float> sample =
      typical_rows(rows.column.size(), dimension, dimension <= kMostDimensionsToReduce ? 4096 : 256,
                   [&](std::size_t row, float* vector) { read_for_walk(rows, row, vector); });
  const std::vector<float> mean = mean_of(sample, dimension);
  std::optional<PrincipalAxes> principal;
  if (dimension <= kMostDimensionsToReduce) principal.emplace(Rows{sample, dimension}, mean, job);

  for (const CodeShape shape : shapes_by_cost(dimension)) {
    auto codec = std::make_shared<const WalkCodec>(
        shape, mean,
        shape.codes() < dimension ? principal->leading(shape.codes(), job) : std::vector<float>());
    if (ranks_well(rows, codec, probes, job)) return codec;
  }
  return nullptr;
}

}  // namespace nearmost
