#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "disk/frontier.h"
#include "disk/page_batch.h"
#include "scan/part.h"

namespace nearmost {

// What the queries of one call share.
struct DiskSearch {
  const DiskGraph& graph;
  const NodeFilter& filter;
  std::size_t list_size = 0;
  // Has an effect only if the graph is quantised.
  bool refine = false;
};

// One query's way through a disk graph, in rounds: it asks for pages, and is given them. What it
// asks for depends only on the pages it was given before, so no reader, cache or other query can
// change a result. It keeps its buffers between queries.
class DiskWalk {
 public:
  // The query's `best` may hold rows from elsewhere already.
  void start(const DiskSearch& search, QueryState& state, Job& job);
  // Adds its next pages to the batch. False if it is done.
  bool ask(PageBatch& batch);
  // Takes them, and returns how many they were.
  std::size_t receive(const PageBatch& batch, std::size_t first);

 private:
  struct Wanted {
    RecordPlace place;
    Neighbour node;
  };

  void set_width(std::size_t width, Job& job);
  const PagedRecords& records() const;
  TopK& found();
  void choose_by_estimates();
  void choose_originals();
  void take_page(const Wanted& wanted, const std::byte* page);

  const DiskSearch* search_ = nullptr;
  QueryState* state_ = nullptr;
  Query query_;  // as the nodes' vectors are encoded
  std::vector<float> encoded_;
  Frontier frontier_;
  Marks pages_;
  std::vector<Wanted> wanted_;

  // A node is read if it is among the first few, or if its estimate is within a margin of the
  // results. The margin is in units of how far this query's estimates have erred.
  std::size_t certain_ranks_ = 0;
  float margin_ = 0;
  double squared_errors_ = 0;
  std::size_t errors_ = 0;

  // With refinement, the walk finds these. Their positions are nodes.
  bool refines_ = false;
  TopK candidates_;
  bool is_refining_ = false;
  std::span<const Hit> unrefined_;

  std::vector<const std::byte*> vectors_;
  std::vector<float> distances_;
};

// Walks for each query, several at a time, so that some compute while others wait for their reads.
void walk_disk(const DiskSearch& search, QueryStates queries, Job& job);

}  // namespace nearmost
