#pragma once

#include <vector>

#include "base/job.h"
#include "codec/product_code.h"

namespace nearmost {

// An orthogonal [dimension][dimension] matrix under which these rows have more accurate product
// codes. The rows are in random order, and the chunks are all of one size.
std::vector<float> train_opq(Rows rows, const ProductShape& shape, Job& job);

}  // namespace nearmost
