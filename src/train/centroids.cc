#include "train/centroids.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scratch.h"
#include "scan/bounded_part.h"

namespace nearmost {
namespace {

struct Workspace {
  QueryBatch batch;
  std::vector<float> scaled_vectors;
  std::vector<Hit> hits;
};

}  // namespace

Centroids::Centroids(std::vector<float> values, std::size_t dimension, bool unit, Metric metric)
    : metric_(metric), least_length_(unit ? 1 : 0), greatest_length_(unit ? 0 : kInfinity) {
  const SharedBytes shared = SharedBytes::of(std::move(values));
  rows_ = {{reinterpret_cast<const float*>(shared.bytes.data()), shared.bytes.size() / 4},
           dimension};
  part_ = std::make_shared<RowPart>(
      RowRun{.scorer = {metric, element_codec(Encoding::fp32, dimension)}, .rows = shared});
  if (part_->acceleration_bytes() != 0) part_ = part_->accelerated();
}

std::optional<Centroids> Centroids::for_even_lengths(Rows centroids) {
  std::vector<float> lengths(centroids.count());
  for (std::size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = std::sqrt(simd::squared_norm(centroids.slice(i, 1).values));
  std::ranges::sort(lengths);
  const float long_one = lengths[lengths.size() * 9 / 10];
  if (!(long_one < 1.6F * lengths[lengths.size() / 10])) return std::nullopt;
  Centroids even({centroids.values.begin(), centroids.values.end()}, centroids.dimension);
  // A query's length changes no ranking by inner product, so a short one must not choose the lists.
  even.least_length_ = long_one;
  return even;
}

void Centroids::nearest(std::size_t vectors, VectorOf vector_of, std::size_t n, std::uint32_t* out,
                        Job& job) const {
  const auto write = [&](std::size_t vector, std::span<const Hit> hits) {
    std::ranges::transform(hits, out + vector * n, &Hit::position);
  };
  for_nearest(vectors, vector_of, n, Ranking::exact, write, job);
}

void Centroids::for_nearest(std::size_t vectors, VectorOf vector_of, std::size_t n, Ranking ranking,
                            FunctionRef<void(std::size_t, std::span<const Hit>)> take,
                            Job& job) const {
  const std::size_t dimension = rows_.dimension;
  // Few enough that the vectors stay in the cache until their candidates are settled.
  constexpr std::size_t kTogether = 16;
  const std::size_t grain =
      kTogether * std::clamp<std::size_t>((std::size_t{1} << 21) / rows_.values.size(), 1, 32);
  const auto* coded = ranking == Ranking::rough && is_euclidean()
                          ? dynamic_cast<const BoundedPart*>(part_.get())
                          : nullptr;
  job.for_ranges(vectors, grain, [&](std::size_t begin, std::size_t end, std::size_t) {
    const Scratch<Workspace> work;
    for (std::size_t first = begin; first < end; first += kTogether) {
      const QueryStates states = work->batch.resize(std::min(kTogether, end - first));
      float* scaled_vectors =
          at_least(work->scaled_vectors, least_length_ != 0 ? kTogether * dimension : 0);
      std::array<std::size_t, kTogether> numbers;
      std::size_t exact = 0;
      for (std::size_t i = 0; i < states.size(); ++i) {
        if (first + i + 2 < end) prefetch(vector_of(first + i + 2), 4 * dimension);
        const std::span<const float> vector(vector_of(first + i), dimension);
        Query query(vector);
        const float length = std::sqrt(query.squared_norm);
        if (length < least_length_ || length > greatest_length_) {
          const std::span<float> scaled(scaled_vectors + i * dimension, dimension);
          normalize(vector, scaled.data());
          for (float& value : scaled) value *= least_length_;
          query = Query(scaled);
        }
        if (coded != nullptr && coded->rank_roughly(query, n, work->hits)) {
          take(first + i, work->hits);
          continue;
        }
        numbers[exact] = first + i;
        states[exact++]->start(query, n);
      }
      part_->scan(states.first(exact), {});
      for (std::size_t i = 0; i < exact; ++i) {
        states[i]->settle_postponed({});
        take(numbers[i], states[i]->best.sort());
      }
    }
  });
}

std::vector<std::uint32_t> Centroids::assign(Rows rows, Job& job) const {
  std::vector<std::uint32_t> lists(rows.count());
  constexpr std::size_t kRowsPerReport = std::size_t{1} << 16;
  job.begin("assigning", lists.size());
  for (std::size_t first = 0; first < lists.size(); first += kRowsPerReport) {
    const std::size_t count = std::min(kRowsPerReport, lists.size() - first);
    nearest(count, [&](std::size_t i) { return rows.row(first + i); }, 1, &lists[first], job);
    job.advance(count);
  }
  return lists;
}

}  // namespace nearmost
