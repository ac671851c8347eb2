#pragma once

#include <cstdint>
#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"
#include "store/row_table.h"

namespace nearmost {

// The options that every dense index in our container has.
RowFormat read_row_format(OptionReader& options);
OptionMap describe(const RowFormat& format);

// Builds an index that is a RowTable with, perhaps, a structure over it.
class TableRecipe : public Recipe {
 public:
  explicit TableRecipe(OptionReader& options);

  std::size_t dimension() const override { return format_.dimension; }
  std::uint64_t estimate_size(std::uint64_t count) const override;
  void check_rows(Rows rows, Job& job) const override { format_.check_rows(rows, job); }
  std::unique_ptr<Assembler> assembler() const override;
  std::shared_ptr<const Engine> build(Rows rows, Ids ids, Job& job) const override;

 protected:
  virtual std::shared_ptr<const Engine> index(RowTable table, const OpenOptions& options,
                                              Job& job) const = 0;
  virtual std::uint64_t structure_bytes_per_row() const { return 0; }

  const RowFormat& format() const { return format_; }

 private:
  class TableAssembler;

  RowFormat format_;
  std::uint64_t memory_budget_;
};

}  // namespace nearmost
