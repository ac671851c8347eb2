#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/buckets.h"
#include "io/container.h"

namespace nearmost {

// Which rows of a table are in which list. A row's place in the table is its *slot*, and its place
// in the order of adding is its *position*. The grouped rows lie list by list; rows added since
// follow them, with slots equal to their positions. Immutable.
class ListLayout {
 public:
  // The layout of a table that holds the rows of `by_list`, which are positions, in that order.
  explicit ListLayout(const Buckets& by_list);
  ListLayout(const Container& container, std::size_t lists, std::size_t rows);

  // With one more row in each of these lists.
  ListLayout with_rows(std::span<const std::uint32_t> lists) const;
  // Needs is_grouped().
  void save(ContainerContents& contents) const;

  std::size_t list_count() const { return ends_.size(); }
  bool is_grouped() const { return rows_ == positions_.size(); }
  std::uint32_t first_slot(std::size_t list) const { return list == 0 ? 0 : ends_[list - 1]; }
  std::size_t grouped_in(std::size_t list) const { return ends_[list] - first_slot(list); }
  // The uint32 slots of the rows that a list has gained.
  const Column& added_to(std::size_t list) const;
  std::vector<std::uint32_t> slots_of(std::size_t list) const;
  std::uint32_t position_of(std::uint32_t slot) const;

  // The slot and the list of the row at each position.
  struct Places {
    std::vector<std::uint32_t> slots;
    std::vector<std::uint32_t> lists;
  };
  Places places() const;

 private:
  std::vector<std::uint32_t> ends_;
  Column positions_;
  std::vector<Column> added_;  // empty, or one for each list
  std::size_t rows_;
};

}  // namespace nearmost
