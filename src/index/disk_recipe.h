#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"

namespace nearmost {

std::unique_ptr<Recipe> diskann_recipe(OptionReader& options);

}  // namespace nearmost
