#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "disk/disk_graph.h"
#include "rank/id_filter.h"

namespace nearmost {

// One search's filter in terms of nodes, so that none is read only to be turned down.
class NodeFilter {
 public:
  NodeFilter(const DiskGraph& graph, const RowFilter& filter, Job& job);

  const RowFilter& rows() const { return filter_; }
  // A bit for each node of the block that stands for an eligible row.
  std::uint32_t eligible_in(std::size_t block) const {
    return narrow_ ? narrow_->masks[block] : test(block);
  }
  // Those with any such node. Null unless the filter is known to allow few rows.
  const std::vector<std::uint32_t>* eligible_blocks() const {
    return narrow_ ? &narrow_->blocks : nullptr;
  }

 private:
  struct Narrow {
    std::vector<std::uint32_t> masks;
    std::vector<std::uint32_t> blocks;
  };

  std::uint32_t test(std::size_t block) const;

  const DiskGraph& graph_;
  const RowFilter& filter_;
  std::shared_ptr<const Narrow> narrow_;
};

}  // namespace nearmost
