#include "disk/disk_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "disk/row_order.h"
#include "graph/walk_space.h"
#include "train/kmeans.h"
#include "train/reservoir.h"

namespace nearmost {
namespace {

constexpr std::size_t kSampledRowsPerList = 48;
constexpr std::size_t kCodebookRows = 8192;

std::vector<float> gathered(Rows rows, std::span<const std::uint32_t> indexes) {
  std::vector<float> values;
  for (const std::uint32_t i : indexes) values.insert(values.end(), rows.row(i), rows.row(i + 1));
  return values;
}

}  // namespace

NodeEncoder::NodeEncoder(const RowFormat& format, Rows sample) {
  if (format.is_quantized()) {
    quantizer_ = std::make_shared<Quantizer>(
        format, sample.count(),
        [&](std::size_t row, float* out) { std::copy_n(sample.row(row), sample.dimension, out); });
  }
  scorer_ = node_scorer(format, quantizer_.get());
}

void NodeEncoder::encode(const float* original, std::byte* vector) const {
  if (!quantizer_) {
    scorer_.codec->encode(original, vector);
    return;
  }
  thread_local std::vector<float> copy;
  copy.assign(original, original + scorer_.dimension());
  quantizer_->encode(copy.data(), vector);
}

std::vector<float> NodeEncoder::points_of(Rows originals) const {
  const Buffer vector(scorer_.codec->row_bytes());
  const StoredRows one{scorer_, {SharedBytes{vector.bytes(), nullptr}, vector.size()}};
  std::vector<float> points(originals.values.size());
  for (std::size_t i = 0; i < originals.count(); ++i) {
    encode(originals.row(i), vector.data());
    read_for_walk(one, 0, &points[i * originals.dimension]);
  }
  return points;
}

// Short lists guide better, but each costs every row and every query a comparison.
std::size_t list_count_for(std::size_t rows) {
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(rows)));
  return std::clamp<std::size_t>(rows / 128, 2, 2 * root);
}

DiskModel train_disk_model(const RowStream& rows, const DiskShape& shape, std::uint64_t budget,
                           Job& job) {
  const std::size_t dimension = shape.format.dimension;
  const std::size_t lists = list_count_for(rows.ids.size());
  const std::size_t wanted = std::max(kSampledRowsPerList * lists, kCodebookRows);
  const std::size_t affordable = budget / 6 / (dimension * sizeof(float));
  Reservoir reservoir(dimension, std::min(wanted, std::max({affordable, 4 * lists, 1024UL})));
  job.begin("sampling", rows.ids.size());
  for_each_run(rows, dimension, budget, [&](std::size_t, Rows run) { reservoir.add(run); }, job);
  const NodeEncoder encoder(shape.format, reservoir.sample());
  const std::vector<float> points = encoder.points_of(reservoir.sample());
  const Rows sample{points, dimension};

  const std::vector<float> means = train_kmeans(sample, {.clusters = lists}, job);
  const Centroids centres(gathered({means, dimension}, order_by_nearness({means, dimension}, 1)),
                          dimension);
  std::vector<std::uint32_t> drawn(sample.count());
  std::iota(drawn.begin(), drawn.end(), 0);
  Random(lists).shuffle(std::span(drawn));
  drawn.resize(std::min(drawn.size(), kCodebookRows));
  const std::vector<float> values = gathered(sample, drawn);
  const Rows few{values, dimension};
  return {encoder, centres,
          Guide::train(shape.format.metric, centres.rows(), few, centres.assign(few, job),
                       shape.codes, job)};
}

void for_each_run(const RowStream& rows, std::size_t dimension, std::uint64_t budget,
                  FunctionRef<void(std::size_t, Rows)> visit, Job& job) {
  const std::size_t bytes = std::clamp<std::uint64_t>(budget / 64, 1 << 19, 1 << 24);
  const std::size_t step = ceil_div(bytes, dimension * sizeof(float));
  Buffer room;
  for (std::size_t first = 0; first < rows.ids.size(); first += step) {
    job.check();
    const Rows run = rows.read(first, std::min(step, rows.ids.size() - first), room);
    visit(first, run);
    job.advance(run.count());
  }
}

}  // namespace nearmost
