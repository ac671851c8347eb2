#include "graph/code_choice.h"

#include <algorithm>
#include <numeric>

#include "base/buckets.h"
#include "graph/beam.h"
#include "graph/walk_space.h"
#include "simd/elementwise.h"
#include "train/centroids.h"
#include "train/kmeans.h"
#include "train/principal_axes.h"
#include "train/typical_rows.h"

namespace nearmost {
namespace {

// Beyond these, finding and applying the axes costs more than shorter codes save.
constexpr std::size_t kMostDimensionsToReduce = 4096;
constexpr std::size_t kMostAxes = 512;
constexpr std::size_t kCellAxes = 32;
constexpr std::size_t kRowsPerRegion = 512;
constexpr std::size_t kRowsPerCell = 48;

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

std::vector<std::uint32_t> cluster(Rows points, std::size_t clusters, Job& job) {
  return Centroids(train_kmeans(points, {.clusters = clusters, .iterations = 0}, job),
                   points.dimension)
      .assign(points, job);
}

std::vector<std::uint32_t> find_cells(const StoredRows& rows, std::span<const float> mean,
                                      Rows axes, Job& job) {
  const std::size_t count = rows.column.size();
  const std::size_t dimension = mean.size();
  const LinearMap map(axes);
  const Buffer points(count * map.outputs() * sizeof(float));
  job.for_ranges(count, 64, [&](std::size_t begin, std::size_t end, std::size_t) {
    thread_local std::vector<float> scratch;
    float* vectors = at_least(scratch, (end - begin) * dimension);
    for (std::size_t i = begin; i < end; ++i) {
      float* vector = vectors + (i - begin) * dimension;
      read_for_walk(rows, i, vector);
      simd::add_scaled(mean.data(), -1, {vector, dimension});
    }
    map.apply({{vectors, (end - begin) * dimension}, dimension},
              &points.as<float>()[begin * map.outputs()]);
  });
  const Rows reduced{points.as<const float>(), map.outputs()};
  std::vector<std::uint32_t> cells =
      cluster(reduced, std::min<std::size_t>(count / kRowsPerRegion, 2048), job);
  const Buckets regions(cells, std::ranges::max(cells) + 1);
  const auto cells_before = [&](std::size_t region) {
    return region + regions.start_of(region) / kRowsPerCell;
  };
  job.for_each(regions.count(), [&](std::size_t region, std::size_t) {
    std::vector<float> members;
    for (const std::uint32_t row : regions[region])
      members.insert(members.end(), reduced.row(row), reduced.row(row + 1));
    Job alone(job);
    const auto inner = cluster({members, reduced.dimension},
                               cells_before(region + 1) - cells_before(region), alone);
    for (std::size_t i = 0; i < inner.size(); ++i)
      cells[regions[region][i]] = cells_before(region) + inner[i];
  });
  return cells;
}

CodeChoice choose(const StoredRows& rows, std::span<const Probe> probes, bool with_cells,
                  Job& job) {
  const std::size_t dimension = rows.scorer.dimension();
  const std::vector<float> sample =
      typical_rows(rows.column.size(), dimension, dimension <= kMostDimensionsToReduce ? 4096 : 256,
                   [&](std::size_t row, float* vector) { read_for_walk(rows, row, vector); });
  const std::vector<float> mean = mean_of(sample, dimension);
  std::optional<PrincipalAxes> principal;
  if (dimension <= kMostDimensionsToReduce) principal.emplace(Rows{sample, dimension}, mean, job);

  CodeChoice choice;
  for (const CodeShape shape : shapes_by_cost(dimension)) {
    auto codec = std::make_shared<const WalkCodec>(
        shape, mean,
        shape.codes() < dimension ? principal->leading(shape.codes(), job) : std::vector<float>());
    if (!ranks_well(rows, codec, probes, job)) continue;
    choice.codec = std::move(codec);
    break;
  }
  if (principal && with_cells) {
    const std::vector<float> axes = principal->leading(std::min(kCellAxes, dimension), job);
    choice.cells = find_cells(rows, mean, {axes, dimension}, job);
  }
  return choice;
}

}  // namespace

CodeChoice choose_codes(const StoredRows& rows, std::span<const Probe> probes, Job& job) {
  return choose(rows, probes, true, job);
}

std::shared_ptr<const WalkCodec> choose_codec(const StoredRows& rows, std::span<const Probe> probes,
                                              Job& job) {
  return choose(rows, probes, false, job).codec;
}

}  // namespace nearmost
