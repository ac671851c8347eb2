#include <algorithm>

#include "base/buckets.h"
#include "support.h"
#include "train/centroids.h"
#include "train/kmeans.h"
#include "train/principal_axes.h"
#include "train/reservoir.h"

namespace nearmost::test {
namespace {

std::vector<float> kmeans(Rows rows, std::size_t clusters, std::size_t threads = 2) {
  const Context context{.threads = threads};
  Job job(context);
  return train_kmeans(rows, {.clusters = clusters}, job);
}

TEST(KMeans, IsRepeatableAndBalancedAndAssignsExactly) {
  const auto values = gaussians(6000 * 12, 1);
  const Rows rows{values, 12};
  for (const std::size_t clusters : {20, 100}) {
    const auto trained = kmeans(rows, clusters, 1);
    EXPECT_EQ(trained, kmeans(rows, clusters, 5));
    const Centroids centroids(trained, 12);
    ASSERT_EQ(centroids.count(), clusters);
    const Context context;
    Job job(context);
    const auto assigned = centroids.assign(rows, job);
    const Buckets lists(assigned, clusters);
    std::vector<const std::byte*> pointers(clusters);
    for (std::size_t list = 0; list < clusters; ++list) {
      EXPECT_THAT(lists[list].size() * clusters,
                  testing::AllOf(testing::Gt(1500), testing::Lt(15000)));
      pointers[list] = std::as_bytes(centroids.rows().slice(list, 1).values).data();
    }
    std::vector<float> distances(clusters);
    for (std::size_t row = 0; row < rows.count(); ++row) {
      simd::squared_distances(rows.slice(row, 1).values, pointers, distances.data());
      ASSERT_EQ(assigned[row], std::ranges::min_element(distances) - distances.begin());
    }
  }
}

TEST(KMeans, MakesNoMoreCentroidsThanThereAreDistinctRows) {
  std::vector<float> values(999);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 0.1F * static_cast<float>(i % 3);
  for (const std::size_t clusters : {8, 500}) {
    EXPECT_THAT(kmeans({values, 1}, clusters), testing::UnorderedElementsAre(0, 0.1F, 0.2F));
  }
}

TEST(Reservoir, SamplesTheWholeStreamWhereverItsBatchesAreCut) {
  std::vector<float> values(20000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  Reservoir whole(1, 1000);
  Reservoir pieces(1, 1000);
  whole.add({values, 1});
  for (std::size_t i = 0; i < values.size(); i += 160) pieces.add(Rows{values, 1}.slice(i, 160));
  EXPECT_TRUE(std::ranges::equal(whole.sample().values, pieces.sample().values));
  EXPECT_NEAR(
      std::ranges::count_if(whole.sample().values, [](float value) { return value >= 10000; }), 500,
      60);
}

TEST(PrincipalAxes, AreOrthonormalAndFindTheWideDimensions) {
  auto values = gaussians(500 * 40, 1);
  for (std::size_t i = 0; i < values.size(); i += 10) values[i] *= 20;
  const Context context;
  Job job(context);
  const auto axes = PrincipalAxes({values, 40}, std::vector<float>(40), job).leading(4, job);
  for (std::size_t a = 0; a < 4; ++a) {
    for (std::size_t b = 0; b < 4; ++b) {
      float all = 0;
      float wide = 0;
      for (std::size_t j = 0; j < 40; ++j) all += axes[40 * a + j] * axes[40 * b + j];
      for (std::size_t j = 0; j < 40; j += 10) wide += axes[40 * a + j] * axes[40 * b + j];
      EXPECT_NEAR(all, a == b ? 1 : 0, 1e-5);
      EXPECT_NEAR(wide, all, 1e-2);
    }
  }
}

}  // namespace
}  // namespace nearmost::test
