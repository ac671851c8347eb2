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

BuildOptions::BuildOptions(const Auto& options) : values(common("auto", options.metric)) {
  put(values, "memory_budget", options.memory_budget);
}

BuildOptions::BuildOptions(const Flat& options)
    : values(common("flat", options.metric, options.storage)) {}

BuildOptions::BuildOptions(const IvfFlat& options) : values(common("ivf_flat", options.metric)) {
  put(values, "nlist", options.nlist);
}

BuildOptions::BuildOptions(const IvfSq& options) : values(common("ivf_sq", options.metric)) {
  put(values, "nlist", options.nlist);
}

BuildOptions::BuildOptions(const IvfPq& options) : values(common("ivf_pq", options.metric)) {
  put(values, "nlist", options.nlist);
  put(values, "pq.m", options.m);
  put(values, "pq.bits", options.bits);
  put(values, "use-opq", options.use_opq);
}

BuildOptions::BuildOptions(const IvfRq& options) : values(common("ivf_rq", options.metric)) {
  put(values, "nlist", options.nlist);
  put(values, "rq.bits", options.bits);
}

BuildOptions::BuildOptions(const Ivf& options)
    : values(common("ivf", options.metric, options.storage)) {
  put(values, "nlist", options.nlist);
  put(values, "n_iterations", options.n_iterations);
  put(values, "use_soar", options.use_soar);
}

BuildOptions::BuildOptions(const IvfRabitq& options)
    : values(common("ivf_rabitq", options.metric)) {
  put(values, "nlist", options.nlist);
  put(values, "total_bits", options.total_bits);
  put(values, "sample_count", options.sample_count);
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

BuildOptions::BuildOptions(const Diskann& options)
    : values(common("diskann", options.metric, options.storage)) {
  put(values, "max_degree", options.max_degree);
  put(values, "search_list_size", options.search_list_size);
  put(values, "alpha", options.alpha);
  put(values, "pq_chunks", options.pq_chunks);
  put(values, "mmap", options.mmap);
  put(values, "memory_budget", options.memory_budget);
}

}  // namespace nearmost
