#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"

namespace nearmost {

std::unique_ptr<Recipe> ivf_sq_recipe(OptionReader& options);
std::unique_ptr<Recipe> ivf_pq_recipe(OptionReader& options);
std::unique_ptr<Recipe> ivf_rq_recipe(OptionReader& options);

}  // namespace nearmost
