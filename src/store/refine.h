#pragma once

#include <cstddef>

#include "store/row_table.h"

namespace nearmost {

// Replaces each query's candidates by the k best of them within the radius, as scored from `rows`.
// Rows that are not addressable are read for all the queries together.
void refine_candidates(const StoredRows& rows, QueryStates queries, std::size_t k, float radius,
                       Job& job);

}  // namespace nearmost
