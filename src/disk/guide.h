#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codec/product_code.h"
#include "disk/node_lists.h"
#include "io/container.h"
#include "rank/metric.h"
#include "train/centroids.h"

namespace nearmost {

// What stays in memory to say which nodes are worth reading: the centre of each list, and product
// codes. A row is coded as its list's centre plus a length times a coded direction, so that rows of
// any scale are served alike. Under cosine all of this is of unit vectors. Immutable.
class Guide {
 public:
  // A query, made ready for estimates.
  struct Aim {
    std::vector<float> point;
    float squared_norm = 0;
    std::vector<std::uint8_t> tables;
    simd::TableScale scale;
  };

  // `sample` is in random order, and `lists` has the nearest centre of each of its rows.
  static Guide train(Metric metric, Rows centres, Rows sample, std::span<const std::uint32_t> lists,
                     const ProductShape& shape, Job& job);
  static Guide open(const Container& container, Metric metric, std::size_t lists,
                    const ProductShape& shape);
  void save(ContainerContents& contents) const;

  static std::size_t bytes_per_node(Metric metric, const ProductShape& shape);
  std::size_t block_bytes() const { return kBlockNodes * bytes_per_node(metric_, code_.shape()); }

  // Codes up to a block of one list's rows, into zeroed memory.
  void encode(std::size_t list, Rows rows, std::byte* block) const;

  void aim_at(const Query& query, Aim& aim) const;
  // The most promising first.
  void nearest_lists(const Aim& aim, std::span<std::uint32_t> lists, Job& job) const;
  // The part of an estimate that a list's nodes share.
  float base_of(const Aim& aim, std::size_t list) const;
  // Writes a block's estimates of the metric's own distances. They are less than infinity.
  void estimate(const Aim& aim, float base, const std::byte* block, float* distances) const;

 private:
  Guide(Metric metric, Rows centres, ProductCode code, std::vector<float> origin);

  float weight() const;

  Metric metric_;
  Centroids centres_;
  ProductCode code_;
  // Queries are taken relative to this, which keeps the tables' rounding small.
  std::vector<float> origin_;
};

}  // namespace nearmost
