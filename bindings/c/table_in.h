#pragma once

#include <nearmost.h>

#include <span>
#include <vector>

#include "nearmost/batch.h"
#include "nearmost/value.h"

// Reads a caller's tables.
namespace nearmost::c {

// Sets a batch's fields from the columns.
void fill(Batch& batch, const nearmost_table& documents);
// The column "key".
std::vector<Value> to_keys(const nearmost_table* keys);
// A table of one row. NULL is an empty document.
Document to_document(const nearmost_table* row);

}  // namespace nearmost::c
