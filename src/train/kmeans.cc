#include "train/kmeans.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "base/buckets.h"
#include "base/random.h"
#include "io/checksum.h"
#include "simd/elementwise.h"
#include "train/centroids.h"

namespace nearmost {
namespace {

// In random order, so that any prefix is a sample.
using Points = std::span<const float* const>;

constexpr std::size_t kMostFlatClusters = 64;
constexpr std::size_t kSeedingIterations = 4;
constexpr std::size_t kSeedingRowsPerCluster = 48;

Points sample_of(Points points, std::size_t clusters, std::size_t rows_per_cluster) {
  return rows_per_cluster > points.size() / clusters ? points
                                                     : points.first(clusters * rows_per_cluster);
}

struct Space {
  std::size_t dimension;
  bool unit;
};

class Clustering {
 public:
  explicit Clustering(Space space, std::vector<float> centroids = {})
      : dimension_(space.dimension), unit_(space.unit), centroids_(std::move(centroids)) {}

  std::size_t count() const { return centroids_.size() / dimension_; }
  const std::vector<float>& centroids() const { return centroids_; }

  // Adds points that equal no centroid, until there are `clusters` or the points run out.
  void seed(Points points, std::size_t clusters) {
    if (count() >= clusters) return;
    const auto hash = [&](const float* vector) {
      return checksum(std::as_bytes(std::span(vector, dimension_)));
    };
    std::unordered_set<std::uint64_t> seen;
    for (std::size_t i = 0; i < count(); ++i) seen.insert(hash(centroid(i).data()));
    for (const float* point : points) {
      if (count() == clusters) return;
      const float* vector = in_space(point);
      if (seen.insert(hash(vector)).second) {
        centroids_.insert(centroids_.end(), vector, vector + dimension_);
      }
    }
  }

  Buckets assign(Points points, Job& job) const {
    std::vector<std::uint32_t> nearest(points.size());
    Centroids(centroids_, dimension_, unit_)
        .nearest(points.size(), [&](std::size_t i) { return points[i]; }, 1, nearest.data(), job);
    return {nearest, count()};
  }

  void refine(Points points, std::size_t iterations, Job& job) {
    for (std::size_t left = iterations; left > 0; --left) {
      const Buckets members = assign(points, job);
      const std::vector<float> before = centroids_;
      job.for_ranges(count(), 8, [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t cluster = begin; cluster < end; ++cluster) {
          move_to_mean(centroid(cluster), points, members[cluster]);
        }
      });
      balance(points, members, left > 1);
      job.advance(1);
      if (centroids_ == before) return;
    }
  }

 private:
  std::span<float> centroid(std::size_t cluster) {
    return std::span(centroids_).subspan(cluster * dimension_, dimension_);
  }

  // Scaled as it is used, which spares a copy of the sample. Good until this thread's next call.
  const float* in_space(const float* point) const {
    if (!unit_) return point;
    thread_local std::vector<float> direction;
    normalize({point, dimension_}, at_least(direction, dimension_));
    return direction.data();
  }

  bool all_equal(Points points, std::span<const std::uint32_t> members) const {
    return std::ranges::all_of(members, [&](std::uint32_t member) {
      return std::equal(points[member], points[member] + dimension_, points[members.front()]);
    });
  }

  // One thread sums a cluster, in the points' order, so the result is repeatable.
  void move_to_mean(std::span<float> mean, Points points,
                    std::span<const std::uint32_t> members) const {
    if (members.empty()) return;
    if (all_equal(points, members)) {
      std::copy_n(in_space(points[members.front()]), dimension_, mean.begin());
      return;
    }
    std::ranges::fill(mean, 0);
    const float share = 1 / static_cast<float>(members.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (i + 4 < members.size()) prefetch(points[members[i + 4]], 4 * dimension_);
      simd::add_scaled(in_space(points[members[i]]), share, mean);
    }
    if (unit_) normalize(mean, mean.data());
  }

  // Moves the centroids of empty clusters into the largest ones, and those of nearly empty
  // clusters too while there are passes left for their members to settle elsewhere.
  void balance(Points points, const Buckets& members, bool passes_left) {
    std::vector<std::size_t> by_size(count());
    std::iota(by_size.begin(), by_size.end(), 0);
    std::ranges::stable_sort(by_size, {}, [&](std::size_t i) { return members[i].size(); });
    const std::size_t average = points.size() / count();
    for (std::size_t small = 0, large = count() - 1; small < large; --large) {
      const std::size_t size = members[by_size[small]].size();
      const auto crowd = members[by_size[large]];
      const bool is_lopsided = passes_left && 6 * size < average && 2 * crowd.size() > 3 * average;
      if (size != 0 && !is_lopsided) return;
      if (all_equal(points, crowd)) continue;
      split(centroid(by_size[large]), centroid(by_size[small++]), in_space(points[crowd.front()]));
    }
  }

  // Halves a cluster by the plane through its mean that faces one of its members.
  static void split(std::span<float> mean, std::span<float> twin, const float* member) {
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const float nudge = (member[i] - mean[i]) / 16;
      twin[i] = mean[i] + nudge;
      mean[i] -= nudge;
    }
  }

  std::size_t dimension_;
  bool unit_;
  std::vector<float> centroids_;
};

Clustering seed_flat(Points points, Space space, std::size_t clusters, Job& job) {
  Clustering clustering(space);
  clustering.seed(points, clusters);
  clustering.refine(sample_of(points, clusters, 4 * kSeedingRowsPerCluster), kSeedingIterations,
                    job);
  return clustering;
}

// Makes sqrt(k) groups, then clusters inside each, in proportion to its size. A pass costs sqrt(k)
// comparisons a point, not k.
Clustering seed_by_groups(Points all, Space space, std::size_t clusters, Job& job) {
  const Points points = sample_of(all, clusters, kSeedingRowsPerCluster);
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(clusters)));
  const Buckets groups = seed_flat(points, space, root, job).assign(points, job);
  const auto clusters_before = [&](std::size_t group) {
    return groups.start_of(group) * clusters / points.size();
  };
  std::vector<std::vector<float>> found(groups.count());
  job.for_each(groups.count(), [&](std::size_t group, std::size_t) {
    const std::size_t share = clusters_before(group + 1) - clusters_before(group);
    if (share == 0) return;
    std::vector<const float*> members;
    for (const std::uint32_t member : groups[group]) members.push_back(points[member]);
    Job alone(job);
    found[group] = seed_flat(members, space, share, alone).centroids();
  });
  std::vector<float> centroids;
  for (const auto& some : found) centroids.insert(centroids.end(), some.begin(), some.end());
  Clustering clustering(space, std::move(centroids));
  clustering.seed(all, clusters);
  return clustering;
}

}  // namespace

std::vector<float> train_kmeans(Rows rows, const KMeansOptions& options, Job& job) {
  const std::size_t dimension = rows.dimension;
  if (rows.count() == 0) return std::vector<float>(dimension);
  const std::size_t clusters = std::min(options.clusters, rows.count());
  std::vector<const float*> shuffled(rows.count());
  for (std::size_t i = 0; i < shuffled.size(); ++i) shuffled[i] = rows.row(i);
  Random(clusters).shuffle(std::span(shuffled));
  shuffled.resize(sample_of(shuffled, clusters, options.most_rows_per_cluster).size());

  const Space space{dimension, options.unit};
  job.begin("training", kSeedingIterations + options.iterations);
  Clustering clustering = clusters > kMostFlatClusters
                              ? seed_by_groups(shuffled, space, clusters, job)
                              : seed_flat(shuffled, space, clusters, job);
  clustering.refine(shuffled, options.iterations, job);
  return clustering.centroids();
}

}  // namespace nearmost
