#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/job.h"
#include "nearmost/index.h"
#include "rank/grouping.h"
#include "scan/part.h"

namespace nearmost {

struct SparseBuffer;

// What the distances of a search's first stage are.
enum class Fidelity : std::uint8_t {
  exact,
  refinable,  // estimates, and the originals are there too
  lossy,      // estimates, and nothing better is stored
};

// The search options, beyond those of every type, that an index takes.
struct SearchKind {
  bool probes_lists = false;   // nprobe, max_initial_filter_expansion_factor
  bool walks_graph = false;    // ef, prefetch_offset, prefetch_lines
  bool reads_sectors = false;  // list_size
  bool scales = false;         // scale_factor
};

inline constexpr double kDefaultScaleFactor = 10;

// How many candidates a refining scan takes from its first stage.
std::size_t scaled_candidates(std::size_t k, const SearchOptions& options);

// One immutable snapshot of an index of one type. The public Index checks all input before it
// calls here. Safe for concurrent use.
class Engine {
 public:
  virtual ~Engine() = default;

  // Type, metric, dimension and count are there at no cost.
  const IndexInfo& info() const { return info_; }
  bool is_sparse() const { return info_.dimension == 0; }
  // For sparse vectors that come to a dense index, or the reverse.
  [[noreturn]] void reject_other_kind() const;

  virtual SearchKind search_kind() const = 0;
  virtual Fidelity fidelity() const = 0;
  // Such a file keeps no recall curves, and its default nprobe is not a recall target.
  virtual bool is_paimon() const { return false; }
  // The magnitudes that a query may hold are below this.
  virtual float query_limit(const SearchOptions& /*options*/) const { return kInfinity; }
  // Fills each query's `best`, which has been set to the k and the radius to keep.
  virtual void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                      Job& job) const = 0;
  // The same for a sparse index, with one of the sorted `vectors` for each query.
  virtual void search_sparse(const SparseRows& vectors, QueryStates queries,
                             const SearchOptions& options, const RowFilter& filter, Job& job) const;
  // Fails with not_supported unless this search can be grouped.
  virtual GroupFill group_fill(const SearchOptions& options) const;

  virtual void preload(Job& job) const = 0;
  virtual Verified verify(Job& job) const = 0;
  // `notes` become properties of the file, if its format has any.
  virtual void write(Sink& sink, const OptionMap& notes, Job& job) const = 0;

  // An index of the same rows and positions that is quick to search exactly, with a cache of its
  // own. Null if that is this one, with `linear` and `refine`.
  virtual std::shared_ptr<const Engine> exact_twin() const { return nullptr; }
  // Writes queries that these rows can stand in for. Dense ones use only `queries.values`.
  virtual void stand_ins(std::span<const std::uint32_t> positions, SparseBuffer& queries,
                         Job& job) const;

  // Checks the rows itself.
  virtual std::shared_ptr<const Engine> with_sparse_rows(const SparseRows& rows, Ids ids,
                                                         Job& job) const;

  // Each of these fails with not_supported unless the type has it.
  virtual std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const;
  virtual std::shared_ptr<const Engine> calibrated_on(const SparseBuffer& queries, Ids truth,
                                                      Job& job) const;
  virtual std::vector<float> centroids() const;
  virtual ListContents read_list(std::size_t list) const;

 protected:
  IndexInfo info_;
};

}  // namespace nearmost
