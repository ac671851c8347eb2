#include "index/graph_options.h"

#include <algorithm>
#include <cfloat>

namespace nearmost {
namespace {

constexpr std::size_t kMostLinks = 1024;
// Two cache lines of links.
constexpr std::size_t kDefaultDegree = 32;

// The links a node may have and the build's width, which is no less. An unset one follows the
// other.
std::pair<std::size_t, std::size_t> read_sizes(OptionReader& options, std::string_view links_key,
                                               std::string_view width_key,
                                               std::size_t default_links,
                                               std::size_t default_width) {
  const auto links = options.number(links_key, 2, kMostLinks);
  const auto width = options.number(width_key, links.value_or(2), kMostResults);
  const std::size_t resolved =
      links.value_or(std::min(default_links, width.value_or(default_links)));
  return {resolved,
          width.value_or(std::max(default_width, default_width * resolved / default_links))};
}

}  // namespace

GraphShape read_hnsw_shape(OptionReader& options, std::size_t default_width) {
  const auto [m, width] =
      read_sizes(options, "m", "ef_construction", kDefaultDegree / 2, default_width);
  return {.degree = 2 * m, .upper_degree = m, .build_width = width};
}

GraphShape read_vamana_shape(OptionReader& options) {
  const auto [degree, width] =
      read_sizes(options, "max_degree", "search_list_size", kDefaultDegree, kDenseBuildWidth);
  return {.degree = degree,
          .build_width = width,
          .alpha = static_cast<float>(options.real("alpha", 1, FLT_MAX).value_or(1.2))};
}

std::string_view type_of(const GraphShape& shape) {
  return shape.upper_degree == 0 ? "vamana" : "hnsw";
}

void describe(const GraphShape& shape, OptionMap& details) {
  if (shape.upper_degree == 0) {
    details["max_degree"] = std::to_string(shape.degree);
    details["search_list_size"] = std::to_string(shape.build_width);
    details["alpha"] = fmt::format("{}", shape.alpha);
  } else {
    details["m"] = std::to_string(shape.upper_degree);
    details["ef_construction"] = std::to_string(shape.build_width);
  }
}

WalkOptions walk_options(const SearchOptions& options, std::size_t k) {
  return {.width = std::max<std::size_t>(std::get<Ef>(options.width).candidates, k),
          .prefetch_nodes = static_cast<std::size_t>(options.prefetch_offset.value_or(INT64_MAX)),
          .prefetch_lines = static_cast<std::size_t>(
              std::min<std::int64_t>(options.prefetch_lines.value_or(0), 256))};
}

}  // namespace nearmost
