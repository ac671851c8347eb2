#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "rank/id_filter.h"
#include "store/id_table.h"

namespace nearmost {

// Lists the rows of one table that a filter allows. The filter remembers its list for as long as
// this lives. Safe for concurrent use.
class AllowedRows {
 public:
  using Numbers = std::shared_ptr<const std::vector<std::uint32_t>>;

  explicit AllowedRows(IdTable ids) : ids_(std::move(ids)) {}

  // Needs a filter of known count. `number_of` must be the same permutation of the positions on
  // each call. The numbers ascend, since a scan in that order crosses far fewer pages.
  Numbers of(const IdFilter& filter, FunctionRef<std::uint32_t(std::uint32_t)> number_of) const;

 private:
  void for_each_position(const IdFilter& filter, FunctionRef<void(std::uint32_t)> visit) const;
  bool sort_if_it_pays() const;

  IdTable ids_;
  std::shared_ptr<const void> identity_ = std::make_shared<char>();
  mutable std::mutex sorting_;
  mutable std::size_t narrow_filters_ = 0;
  mutable std::vector<std::uint32_t> positions_by_id_;
};

}  // namespace nearmost
