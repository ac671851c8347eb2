#pragma once

#include "sparse/postings.h"
#include "sparse/row_scan.h"

namespace nearmost {

// Whether a product of the query with one of these rows might overflow, which only a plain scan
// would notice.
bool may_overflow(SparseVector query, const Postings& postings);

// Offers each eligible row whose product is positive and can make it a result. Most rows are ruled
// out unread, by an upper bound of their product.
void scan_positive_products(const Postings& postings, const RowScan& scan);

}  // namespace nearmost
