#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"
#include "store/row_table.h"

namespace nearmost {

std::unique_ptr<Recipe> flat_recipe(OptionReader& options);
std::shared_ptr<const Engine> open_flat(const std::shared_ptr<const Container>& container,
                                        const OpenOptions& options);
// Scans another index's table, and caches nothing.
std::shared_ptr<const Engine> flat_over(RowTable table, std::shared_ptr<const Container> container);

}  // namespace nearmost
