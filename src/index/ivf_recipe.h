#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"
#include "io/container.h"

namespace nearmost {

std::unique_ptr<Recipe> ivf_recipe(OptionReader& options);
std::unique_ptr<Recipe> ivf_rabitq_recipe(OptionReader& options);

// Opens either type.
std::shared_ptr<const Engine> open_ivf(const std::shared_ptr<const Container>& container,
                                       const OpenOptions& options);

}  // namespace nearmost
