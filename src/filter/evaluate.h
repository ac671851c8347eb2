#pragma once

#include <cstddef>

#include "base/function_ref.h"
#include "filter/bits.h"
#include "filter/cells.h"
#include "filter/inverted.h"
#include "filter/predicate.h"
#include "nearmost/query.h"

namespace nearmost {

struct FilterColumn {
  const Field& field;
  const Cells& cells;
  const Inverted* inverted;  // null if it has none
};

// Keeps those of `rows` for which the predicate is TRUE. Each test runs down one column, and only
// on the rows that are still undecided.
void keep_matches(const Predicate& predicate, FunctionRef<FilterColumn(std::size_t)> columns,
                  Bits& rows, FilterStats& stats);

}  // namespace nearmost
