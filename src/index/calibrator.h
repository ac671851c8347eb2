#pragma once

#include "index/recall_curves.h"
#include "sparse/rows.h"

// Measures how recall rises with effort, through the searches that a caller could make.
namespace nearmost {

// On rows hidden from their own search. Gives no curves for an index that is as well scanned.
RecallCurves calibrate_on_rows(const Engine& engine, Job& job);
// On checked queries. `truth` may be empty.
RecallCurves calibrate_on_queries(const Engine& engine, const SparseBuffer& queries, Ids truth,
                                  Job& job);

}  // namespace nearmost
