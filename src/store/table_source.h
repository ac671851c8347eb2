#pragma once

#include <cstddef>
#include <memory>

#include "scan/list_source.h"
#include "store/row_table.h"

namespace nearmost {

// All of a table's rows as one list, for scans that look at every row.
class TableSource final : public ListSource {
 public:
  // `input` is the file that the columns lie in, if any. An empty `ids` stands for the positions.
  TableSource(StoredRows rows, IdTable ids, std::shared_ptr<const Input> input,
              std::size_t most_rows_per_part = 8192);

  std::size_t dimension() const override { return rows_.scorer.dimension(); }
  std::size_t list_count() const override { return 1; }
  std::size_t parts_in(std::size_t list) const override;
  PartSize size_of(PartId part) const override;
  const Input* plan(PartId part, std::vector<Extent>& extents) const override;
  std::shared_ptr<const Part> load(PartId part,
                                   std::span<const SharedBytes> fetched) const override;
  bool copies_fetched_bytes() const override { return true; }

 private:
  StoredRows rows_;
  IdTable ids_;
  std::shared_ptr<const Input> input_;
  std::size_t rows_per_part_;
};

}  // namespace nearmost
