#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"

namespace nearmost {

// Picks a type and its options once it has seen a sample, and then builds as that type does.
std::unique_ptr<Recipe> auto_recipe(OptionReader& options);

}  // namespace nearmost
