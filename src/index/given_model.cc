#include "index/given_model.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "index/option_reader.h"
#include "simd/elementwise.h"

namespace nearmost {

std::vector<float> take_array(Model& model, std::string_view name, std::size_t size,
                              std::string_view shape) {
  auto given = model.extract(std::string(name));
  if (!given) reject("the model needs {}", name);
  if (given.mapped().size() != size) {
    reject("{} has {} values, but {}", name, given.mapped().size(), shape);
  }
  if (!simd::all_below(given.mapped(), kInfinity)) reject("{} must be finite", name);
  return std::move(given.mapped());
}

std::vector<float> take_centroids(Model& model, std::optional<std::uint64_t> nlist,
                                  std::size_t dimension) {
  const auto given = model.find("centroids");
  const std::size_t size = given == model.end() ? 0 : given->second.size();
  const std::size_t lists = nlist.value_or(std::max<std::size_t>(size / dimension, 1));
  return take_array(model, "centroids", lists * dimension,
                    fmt::format("nlist x dimension is {} x {}", lists, dimension));
}

void set_option(OptionMap& options, std::string_view key, std::string value) {
  std::erase_if(options, [&](const auto& option) {
    return OptionReader(OptionMap{{option.first, "set"}}).text(key).has_value();
  });
  options.emplace(key, std::move(value));
}

}  // namespace nearmost
