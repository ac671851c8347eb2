#pragma once

#include <cstddef>
#include <vector>

#include "base/job.h"
#include "nearmost/rows.h"

namespace nearmost {

struct KMeansOptions {
  std::size_t clusters = 1;
  // Passes in which every row may move to any cluster.
  std::size_t iterations = 4;
  std::size_t most_rows_per_cluster = 256;
  // Clusters the rows' directions, and gives centroids unit length too. Plain means are shorter
  // where a cluster is wide, and would draw queries to it.
  bool unit = false;
};

// Returns [clusters][dimension] centroids under squared L2: fewer if there are fewer distinct rows,
// and one at the origin if there are none. The same at any thread count.
std::vector<float> train_kmeans(Rows rows, const KMeansOptions& options, Job& job);

}  // namespace nearmost
