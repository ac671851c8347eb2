#pragma once

#include <memory>
#include <vector>

#include "index/engine.h"

namespace nearmost {

// Searches one or more indexes of the same type, metric and dimension as one.
std::shared_ptr<const Engine> sharded_engine(std::vector<std::shared_ptr<const Engine>> shards);

}  // namespace nearmost
