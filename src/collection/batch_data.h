#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "collection/layout.h"
#include "filter/bits.h"
#include "filter/cells.h"
#include "nearmost/batch.h"

namespace nearmost {

// The first failure of each row.
class Failures {
 public:
  // `field` may be empty.
  void add(std::size_t row, std::string_view field, const Error& error);
  bool has(std::size_t row) const { return !by_row_.empty() && by_row_.contains(row); }
  std::vector<Failure> take();

 private:
  std::map<std::size_t, Failure> by_row_;
};

// What a public Batch holds.
struct BatchData {
  struct Given {
    Cells cells;  // NULL where the row failed or left the field out
    Bits supplied;
  };

  BatchData(std::shared_ptr<const Layout> made_for, std::size_t row_count);

  std::shared_ptr<const Layout> layout;
  std::size_t rows;
  std::vector<Given> columns;
  Failures failures;
};

}  // namespace nearmost
