#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "graph/beam.h"

namespace nearmost {

// Nodes that one node might link to, nearest first. It keeps its buffers between uses.
class Candidates {
 public:
  void assign(std::span<const Neighbour> sorted);
  void sort(Nodes nodes, const float* distances);

  Nodes nodes() const { return {nodes_.data(), count_}; }
  // Readable for 31 more values.
  const float* distances() const { return distances_.data(); }

 private:
  void resize(std::size_t count);

  std::size_t count_ = 0;
  std::vector<Node> nodes_;
  std::vector<float> distances_;
};

// Hands each of `members`, which ascend, about `count` of its nearest among the others, in no order
// and on the threads of a job.
using TakeNear =
    FunctionRef<void(Node node, Nodes near, std::span<const float> distances, std::size_t worker)>;
using NearScan = FunctionRef<void(Nodes members, std::size_t count, TakeNear take)>;

}  // namespace nearmost
