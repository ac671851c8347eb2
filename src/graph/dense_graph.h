#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "graph/graph_search.h"
#include "graph/probes.h"
#include "graph/walk_space.h"

namespace nearmost {

// A graph over a table of dense rows, with its codes and its default width. Immutable.
class DenseGraph {
 public:
  static std::shared_ptr<const DenseGraph> build(const RowTable& table, const GraphShape& shape,
                                                 Job& job);
  static std::shared_ptr<const DenseGraph> open(const RowTable& table, const GraphShape& shape,
                                                const Container& container);

  // What the build measured on its probes.
  struct Tuning {
    std::size_t default_width = 0;
    std::uint64_t growth_in_thousandths = 0;
  };

  DenseGraph(Graph graph, WalkSpace space, const IdTable& ids, Tuning tuning);

  // For a table that has grown.
  std::shared_ptr<const DenseGraph> covering(const RowTable& table, const GraphShape& shape,
                                             Job& job) const;
  void save(ContainerContents& contents) const;
  void describe(OptionMap& details) const;
  // Loads what a walk reads, which leaves out the rows.
  void preload(Job& job) const;

  // The ef that gave recall 0.97 for ten results, on rows that were hidden from their own search.
  std::size_t default_width() const { return tuning_.default_width; }
  void search(QueryState& state, WalkOptions walk, const RowFilter& filter, bool scores_all) const;

 private:
  void calibrate(std::span<const Probe> probes, std::span<const std::uint32_t> originals, Job& job);

  GraphSearch search_;
  WalkSpace space_;
  Tuning tuning_;
};

}  // namespace nearmost
