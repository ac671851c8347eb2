#pragma once

#include <memory>

#include "index/option_reader.h"
#include "index/recipe.h"
#include "io/container.h"

namespace nearmost {

std::unique_ptr<Recipe> flat_recipe(OptionReader& options);
std::shared_ptr<const Engine> open_flat(const std::shared_ptr<const Container>& container,
                                        const OpenOptions& options);

}  // namespace nearmost
