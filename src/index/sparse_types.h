#pragma once

#include <memory>

#include "index/engine.h"
#include "index/option_reader.h"
#include "io/container.h"

// Sparse flat and sparse hnsw.
namespace nearmost {

// An index with no rows yet. Rejects bad options.
std::shared_ptr<const Engine> empty_sparse_engine(OptionReader options);

bool holds_sparse_rows(const Container& container);
std::shared_ptr<const Engine> open_sparse(const std::shared_ptr<const Container>& container,
                                          const OpenOptions& options);

}  // namespace nearmost
