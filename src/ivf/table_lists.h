#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "ivf/list_layout.h"
#include "scan/list_source.h"
#include "scan/row_part.h"
#include "store/id_table.h"

namespace nearmost {

// The lists of a table in our container. A list's grouped rows are read as they lie, and its added
// rows are copied together. The parts report slots as positions.
class TableLists final : public ListSource {
 public:
  // Gets a run that has no scorer yet.
  using MakePart = std::function<std::shared_ptr<const Part>(std::size_t list, RowRun run)>;

  // `input` is the file that the columns lie in, if any.
  TableLists(std::size_t dimension, Column rows, IdTable ids,
             std::shared_ptr<const ListLayout> layout, std::shared_ptr<const Input> input,
             MakePart make_part);

  std::size_t dimension() const override { return dimension_; }
  std::size_t list_count() const override { return layout_->list_count(); }
  std::size_t parts_in(std::size_t list) const override;
  PartSize size_of(PartId part) const override;
  const Input* plan(PartId part, std::vector<Extent>& extents) const override;
  std::shared_ptr<const Part> load(PartId part,
                                   std::span<const SharedBytes> fetched) const override;
  bool copies_fetched_bytes() const override { return true; }

 private:
  // Some of a list's grouped rows, by slot, or of its added ones, by their number among those.
  struct Stretch {
    bool is_grouped;
    std::size_t first;
    std::size_t count;
  };

  Stretch stretch_of(PartId part) const;
  RowRun gather(std::size_t list, Stretch stretch) const;

  std::size_t dimension_;
  Column rows_;
  IdTable ids_;
  std::shared_ptr<const ListLayout> layout_;
  std::shared_ptr<const Input> input_;
  MakePart make_part_;
  std::size_t rows_per_part_;
};

}  // namespace nearmost
