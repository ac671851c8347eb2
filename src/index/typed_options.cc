#include <fmt/core.h>

#include "nearmost/options.h"

namespace nearmost {
namespace {

template <class T>
void put(OptionMap& map, const char* key, const std::optional<T>& value) {
  if (!value) return;
  if constexpr (std::is_enum_v<T>) {
    map[key] = to_string(*value);
  } else {
    map[key] = fmt::format("{}", *value);
  }
}

OptionMap common(const char* type, const std::optional<Metric>& metric,
                 const Storage& storage = {}) {
  OptionMap map{{"index.type", type}};
  put(map, "metric", metric);
  put(map, "dtype", storage.dtype);
  put(map, "quantize", storage.quantize);
  put(map, "rotate", storage.rotate);
  return map;
}

}  // namespace

BuildOptions::BuildOptions(const Flat& options)
    : values(common("flat", options.metric, options.storage)) {}

BuildOptions::BuildOptions(const IvfFlat& options) : values(common("ivf_flat", options.metric)) {
  put(values, "nlist", options.nlist);
}

BuildOptions::BuildOptions(const Hnsw& options)
    : values(common("hnsw", options.metric, options.storage)) {
  put(values, "m", options.m);
  put(values, "ef_construction", options.ef_construction);
}

BuildOptions::BuildOptions(const Vamana& options)
    : values(common("vamana", options.metric, options.storage)) {
  put(values, "max_degree", options.max_degree);
  put(values, "search_list_size", options.search_list_size);
  put(values, "alpha", options.alpha);
}

}  // namespace nearmost
