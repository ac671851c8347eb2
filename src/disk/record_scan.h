#pragma once

#include "base/function_ref.h"
#include "disk/paged_records.h"
#include "scan/part.h"

// Going through all the records, a few megabytes at a time. None of them stays in memory.
namespace nearmost {

// Scores every eligible one for each query.
void scan_records(const PagedRecords& records, QueryStates queries, const RowFilter& filter,
                  Job& job);

void for_each_record(const PagedRecords& records,
                     FunctionRef<void(RowLabel, const std::byte* vector)> visit, Job& job);

}  // namespace nearmost
