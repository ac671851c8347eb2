#include "disk/node_lists.h"

#include <numeric>

#include "base/arithmetic.h"
#include "store/row_table.h"

namespace nearmost {

NodeLists::NodeLists(std::vector<std::uint32_t> sizes)
    : sizes_(std::move(sizes)), rows_(std::accumulate(sizes_.begin(), sizes_.end(), 0UL)) {
  if (rows_ + count() * kBlockNodes > kMostTableRows) {
    fail(ErrorCode::resource_exhausted, "{} rows are too many for one diskann index", rows_);
  }
  first_blocks_ = starts_in_groups_of(kBlockNodes);
  for (std::uint32_t list = 0; list < count(); ++list) {
    list_of_block_.resize(first_blocks_[list + 1], list);
  }
}

std::vector<std::uint32_t> NodeLists::starts_in_groups_of(std::size_t rows) const {
  std::vector<std::uint32_t> starts{0};
  for (const std::uint32_t size : sizes_) starts.push_back(starts.back() + ceil_div(size, rows));
  return starts;
}

}  // namespace nearmost
