#pragma once

#include <cstddef>
#include <vector>

#include "base/job.h"
#include "codec/product_code.h"

// Training the codewords of product codes. Chunks are too short for the bounded scan that
// train_kmeans() assigns with, so these put a point in each lane. Rows must be in random order, and
// there must be one or more. Results are the same at any thread count.
namespace nearmost {

std::vector<float> train_codebook(Rows rows, const ProductShape& shape, Job& job);

// Its two steps: k-means++, and passes of Lloyd's algorithm. The second returns the squared error
// that its last pass met.
std::vector<float> seed_codebook(Rows rows, const ProductShape& shape, Job& job);
double refine_codebook(Rows rows, const ProductShape& shape, std::size_t passes,
                       std::vector<float>& codebook, Job& job);

}  // namespace nearmost
