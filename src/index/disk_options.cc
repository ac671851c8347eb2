#include "index/disk_options.h"

#include <algorithm>

#include "index/graph_options.h"
#include "index/table_recipe.h"

namespace nearmost {

DiskOptions::DiskOptions(OptionReader& options)
    : format(read_row_format(options)),
      graph(read_vamana_shape(options)),
      chunks(options.number("pq_chunks", 1, format.dimension)),
      may_map(options.flag("mmap").value_or(true)) {
  // A walk starts among its results, so it needs none of the long links that a wide build finds.
  if (!options.text("search_list_size")) graph.build_width /= 2;
  // Four-bit codes are scored three times as fast. One who names the chunks expects a byte each.
  const std::size_t usual = chunks || format.dimension == 1 ? 1 : 0;
  bits = options.choice("pq_bits", {"4", "8"}).value_or(usual) == 0 ? 4 : 8;
  if (bits == 4 && (chunks.value_or(2) % 2 == 1 || format.dimension == 1)) {
    reject("pq_bits=4 needs an even pq_chunks, not {}", chunks.value_or(1));
  }
}

DiskOptions DiskOptions::settled(std::uint64_t rows, std::uint64_t budget) const {
  // Three and a half bits a dimension keep all that is resident near an eighth of the FP32 rows.
  // Errors average out over many dimensions, so those need fewer.
  const std::size_t dimension = format.dimension;
  const std::size_t ample = std::min(7 * dimension / 16, 112 + dimension / 8);
  const std::size_t affordable = std::max(budget / 2 / (rows + 1), dimension / 16);
  const std::size_t bytes = std::max<std::size_t>(1, std::min(ample, affordable));
  DiskOptions options = *this;
  options.chunks = chunks.value_or(bytes * 8 / bits);
  return options;
}

DiskShape DiskOptions::shape() const {
  return {format, graph, {format.dimension, chunks.value_or(0), std::size_t{1} << bits}};
}

OptionMap DiskOptions::described() const {
  OptionMap details = describe(format);
  describe(graph, details);
  details["pq_chunks"] = std::to_string(shape().codes.chunks);
  details["pq_bits"] = std::to_string(bits);
  details["mmap"] = may_map ? "true" : "false";
  return details;
}

}  // namespace nearmost
