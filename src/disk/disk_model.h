#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "disk/disk_builder.h"

namespace nearmost {

// Turns original vectors into those of the nodes' records.
class NodeEncoder {
 public:
  NodeEncoder(const RowFormat& format, Rows sample);

  const std::shared_ptr<const Quantizer>& quantizer() const { return quantizer_; }
  const Scorer& scorer() const { return scorer_; }

  void encode(const float* original, std::byte* vector) const;
  // What those decode to, as a graph and a guide see them.
  std::vector<float> points_of(Rows originals) const;

 private:
  std::shared_ptr<const Quantizer> quantizer_;
  Scorer scorer_;
};

// What a build learns from a sample of its rows. Near centres have near numbers.
struct DiskModel {
  NodeEncoder encoder;
  Centroids centres;
  Guide guide;
};

std::size_t list_count_for(std::size_t rows);
DiskModel train_disk_model(const RowStream& rows, const DiskShape& shape, std::uint64_t budget,
                           Job& job);

// Calls `visit` for runs of the rows, of a size that suits the budget, in order.
void for_each_run(const RowStream& rows, std::size_t dimension, std::uint64_t budget,
                  FunctionRef<void(std::size_t first, Rows)> visit, Job& job);

}  // namespace nearmost
