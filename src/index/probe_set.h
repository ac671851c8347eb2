#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "index/engine.h"
#include "sparse/rows.h"

namespace nearmost {

// Queries for one index with their true neighbours, by which a search's recall is judged.
class ProbeSet {
 public:
  // Rows drawn at random. Each is hidden from its own search.
  static ProbeSet of_rows(const Engine& engine, Job& job);
  // Checked queries. Dense ones use only `queries.values`.
  ProbeSet(const Engine& engine, SparseBuffer queries);

  std::size_t size() const { return probes_.size(); }

  // Sets up one search, given the k that is really asked for.
  using Prepare = FunctionRef<void(SearchOptions& options, QueryStates queries)>;

  // Takes the k results of this search of `oracle` for the true neighbours of these probes.
  void learn_truth(const Engine& oracle, std::span<const std::uint32_t> which, std::size_t k,
                   Prepare prepare, Job& job);
  // `ids` has as many for each probe.
  void adopt_truth(Ids ids);

  struct Outcome {
    std::size_t right = 0;
    std::uint64_t rows_scanned = 0;
  };
  std::vector<Outcome> judge(std::span<const std::uint32_t> which, std::size_t k, Prepare prepare,
                             Job& job) const;

 private:
  struct Probe {
    // Where the probe is a row: its position, and that of the first exact copy of it.
    std::optional<std::uint32_t> position;
    std::optional<std::uint32_t> first_copy;
    std::optional<float> own_distance;
    // The true neighbours, nearest first: as they were found, or as the caller named them.
    std::vector<Hit> neighbours;
    std::vector<std::int64_t> ids;

    std::size_t count_right(std::span<const Hit> hits, std::size_t k, bool are_exact) const;
  };

  void search(const Engine& engine, std::span<const std::uint32_t> which, std::size_t k,
              bool hides_rows, Prepare prepare, FunctionRef<void(std::size_t, QueryState&)> take,
              Job& job) const;

  const Engine& engine_;
  SparseBuffer queries_;
  std::vector<Probe> probes_;
};

}  // namespace nearmost
