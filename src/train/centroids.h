#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/job.h"
#include "nearmost/rows.h"
#include "scan/part.h"

namespace nearmost {

// A set of centroids and the exact search for the nearest of them, which is the bounded scan. Ties
// go to the lower number. Safe for concurrent use.
class Centroids {
 public:
  // With `unit`, vectors are scaled to unit length before they are compared.
  Centroids(std::vector<float> values, std::size_t dimension, bool unit = false,
            Metric metric = Metric::l2);

  // For inner product on rows of about one length, where the nearest centroids by L2 hold more of
  // the best rows than those with the greatest products. Nothing if the lengths vary.
  static std::optional<Centroids> for_even_lengths(Rows centroids);

  std::size_t count() const { return rows_.count(); }
  Rows rows() const { return rows_; }

  using VectorOf = FunctionRef<const float*(std::size_t)>;

  // Whether the distances to the centroids are squared lengths, and not products.
  bool is_euclidean() const { return metric_ == Metric::l2; }

  // Hands over each vector's n nearest, in order, perhaps on several threads. A hit's position is
  // the centroid's number. Ranking::rough may swap near ties, and is the same on every call.
  enum class Ranking : std::uint8_t { exact, rough };
  void for_nearest(std::size_t vectors, VectorOf vector_of, std::size_t n, Ranking ranking,
                   FunctionRef<void(std::size_t vector, std::span<const Hit>)> take,
                   Job& job) const;
  // Writes [vectors][n] centroid numbers, nearest first. n is at most count().
  void nearest(std::size_t vectors, VectorOf vector_of, std::size_t n, std::uint32_t* out,
               Job& job) const;
  std::vector<std::uint32_t> assign(Rows rows, Job& job) const;

 private:
  Rows rows_;
  Metric metric_;
  // A vector whose length is not within these is first scaled to the least.
  float least_length_;
  float greatest_length_;
  std::shared_ptr<const Part> part_;
};

}  // namespace nearmost
