#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codec/rabitq.h"
#include "io/container.h"
#include "scan/code_space.h"
#include "scan/row_part.h"
#include "store/row_table.h"
#include "train/centroids.h"
#include "train/kmeans.h"

namespace nearmost {

// Centroids of up to `most_rows` of a table's originals.
std::vector<float> train_on_table(const RowTable& table, const KMeansOptions& options,
                                  std::size_t most_rows, Job& job);

// What an IVF index in our container has learnt: its centroids and, for ivf_rabitq, its encoder.
// Immutable.
class IvfModel {
 public:
  // The centroids are in the space of the table's originals.
  IvfModel(const RowTable& table, std::vector<float> centroids, std::optional<Rabitq> rabitq);

  Rows centroids() const { return for_rows_.rows(); }
  // For queries that have been through the table's quantiser.
  const Centroids& probed() const { return for_queries_ ? *for_queries_ : for_rows_; }
  const std::optional<Rabitq>& rabitq() const { return rabitq_; }
  // Null unless it has RaBitQ codes.
  const CodeSpace* code_space() const { return code_space_.get(); }
  void save(ContainerContents& contents) const;

  // The lists of the table's rows from `first` on, and the RaBitQ codes of its last rows.
  std::vector<std::uint32_t> assign(const RowTable& table, std::size_t first, Job& job) const;
  SharedBytes encode(const RowTable& table, std::span<const std::uint32_t> lists, Job& job) const;
  // For a run of RaBitQ codes.
  std::shared_ptr<const Part> part_of(std::size_t list, const RowRun& run) const;

 private:
  Centroids for_rows_;
  std::optional<Centroids> for_queries_;
  std::optional<Rabitq> rabitq_;
  std::unique_ptr<const CodeSpace> code_space_;
};

}  // namespace nearmost
