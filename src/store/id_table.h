#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/function_ref.h"
#include "io/column.h"
#include "io/container.h"
#include "nearmost/rows.h"

namespace nearmost {

// The id of the row at each position. Ids that equal their positions take no room.
class IdTable {
 public:
  IdTable() = default;
  IdTable(const Container& container, std::uint64_t count);

  // With `count` more rows; empty `ids` gives them their positions.
  IdTable with_rows(Ids ids, std::size_t count) const;
  void save(ContainerContents& contents) const;

  std::size_t size() const { return size_; }
  bool is_identity() const { return ids_.size() == 0; }
  const Column& column() const { return ids_; }
  std::int64_t operator[](std::uint32_t position) const {
    return is_identity() ? position : ids_.at<std::int64_t>(position);
  }

 private:
  Column ids_;
  std::size_t size_ = 0;
};

}  // namespace nearmost
