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
  // Rows drawn at random. Each is hidden from its own search along with its copies and near
  // copies, which a real query may not have.
  static ProbeSet of_rows(const Engine& engine, Job& job);
  // Checked queries. Dense ones use only `queries.values`.
  ProbeSet(const Engine& engine, SparseBuffer queries);

  std::size_t size() const { return probes_.size(); }
  bool are_rows() const { return probes_.front().position.has_value(); }

  // Sets up one search, given the k that is really asked for.
  using Prepare = FunctionRef<void(SearchOptions& options, QueryStates queries)>;

  // Takes the k results of this search of `oracle` for the true neighbours of these probes.
  void learn_truth(const Engine& oracle, std::span<const std::uint32_t> which, std::size_t k,
                   Prepare prepare, Job& job);
  // `ids` has as many for each probe.
  void adopt_truth(Ids ids);

  // Those of the first `count` whose neighbours are known. A row may have too many copies for that.
  std::vector<std::uint32_t> usable(std::size_t count) const;

  // Sets remoteness() by this search for those among the first `count` that are usable.
  void measure_remoteness(std::size_t count, std::size_t k, Prepare prepare, Job& job);
  Remoteness remoteness() const { return remoteness_; }

  struct Outcome {
    std::size_t right = 0;
    std::uint64_t rows_scanned = 0;
  };
  // Indexed by probe, and set for those in `which`.
  std::vector<Outcome> judge(std::span<const std::uint32_t> which, std::size_t k, Prepare prepare,
                             Job& job) const;

 private:
  struct Probe {
    // Where the probe is a row: its position, and in order that and those of its copies.
    std::optional<std::uint32_t> position;
    std::vector<std::uint32_t> hidden;
    bool is_crowded = false;  // by its copies, so that it has too few other neighbours
    // The true neighbours, nearest first: as they were found, or as the caller named them.
    std::vector<Hit> neighbours;
    std::vector<std::int64_t> ids;

    void learn(std::span<const Hit> hits, std::size_t k, bool may_have_more);
    std::size_t count_right(std::span<const Hit> hits, std::size_t k, bool are_exact) const;
  };

  std::size_t usual_hidden() const;
  void search(const Engine& engine, std::span<const std::uint32_t> which, std::size_t k,
              bool hides_rows, Prepare prepare, FunctionRef<void(std::uint32_t, QueryState&)> take,
              Job& job) const;

  const Engine& engine_;
  SparseBuffer queries_;
  std::vector<Probe> probes_;
  Remoteness remoteness_;
};

}  // namespace nearmost
