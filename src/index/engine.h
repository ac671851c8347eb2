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

// The search options, beyond those of every type, that an index takes.
struct SearchKind {
  bool probes_lists = false;  // nprobe, max_initial_filter_expansion_factor
  bool walks_graph = false;   // ef, prefetch_offset, prefetch_lines
  bool scales = false;        // scale_factor
};

// One immutable snapshot of an index of one type. The public Index checks all input before it
// calls here. Safe for concurrent use.
class Engine {
 public:
  virtual ~Engine() = default;

  // Type, metric, dimension and count are there at no cost.
  const IndexInfo& info() const { return info_; }

  virtual SearchKind search_kind() const = 0;
  // The magnitudes that a query may hold are below this.
  virtual float query_limit(const SearchOptions& /*options*/) const { return kInfinity; }
  // Fills each query's `best`, which has been set to the k and the radius to keep.
  virtual void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                      Job& job) const = 0;
  // Fails with not_supported unless this search can be grouped.
  virtual GroupFill group_fill(const SearchOptions& options) const;

  virtual void preload(Job& job) const = 0;
  virtual Verified verify(Job& job) const = 0;
  virtual void write(Sink& sink, Job& job) const = 0;

  // Each of these fails with not_supported unless the type has it.
  virtual std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const;
  virtual std::vector<float> centroids() const;
  virtual ListContents read_list(std::size_t list) const;

 protected:
  IndexInfo info_;
};

}  // namespace nearmost
