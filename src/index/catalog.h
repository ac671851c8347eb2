#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"

// The one place that knows every index type.
namespace nearmost {

std::unique_ptr<Recipe> make_recipe(OptionReader options);

// Finds the type from the file's header.
std::shared_ptr<const Engine> open_engine(std::shared_ptr<const RangeReader> reader,
                                          const OpenOptions& options);

}  // namespace nearmost
