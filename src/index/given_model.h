#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nearmost/writer.h"

// Passing on a model that was trained elsewhere. Each array taken must be there, and be finite.
namespace nearmost {

// `shape` says in words why it needs `size` values.
std::vector<float> take_array(Model& model, std::string_view name, std::size_t size,
                              std::string_view shape);

// Any whole number of them, unless `nlist` is set.
std::vector<float> take_centroids(Model& model, std::optional<std::uint64_t> nlist,
                                  std::size_t dimension);

// Sets an option, in place of any other spelling of its key.
void set_option(OptionMap& options, std::string_view key, std::string value);

}  // namespace nearmost
