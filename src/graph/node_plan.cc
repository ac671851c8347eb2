#include "graph/node_plan.h"

#include <algorithm>
#include <cmath>

#include "base/buckets.h"
#include "base/random.h"

namespace nearmost {
namespace {

constexpr std::size_t kTop = kMostLevels - 1;

// A graph of one level gets about this many entry points, which a walk scans first.
double entry_share(std::size_t rows) { return 0.4 / std::sqrt(static_cast<double>(rows)); }

}  // namespace

std::vector<std::uint32_t> find_originals(const RowIdentity& rows, std::size_t first,
                                          std::size_t end, Job& job) {
  const std::size_t count = end - first;
  const std::size_t bucket_count = ceil_div(count + 1, 16);
  std::vector<std::uint64_t> prints(count);
  std::vector<std::uint32_t> originals(count);
  job.for_ranges(count, 1024, [&](std::size_t begin, std::size_t stop, std::size_t) {
    for (std::size_t i = begin; i < stop; ++i) {
      prints[i] = rows.fingerprint(first + i);
      originals[i] = prints[i] % bucket_count;
    }
  });
  const Buckets buckets(originals, bucket_count);
  job.for_ranges(bucket_count, 256, [&](std::size_t begin, std::size_t stop, std::size_t) {
    std::vector<std::uint32_t> distinct;
    for (std::size_t bucket = begin; bucket < stop; ++bucket) {
      distinct.clear();
      for (const std::uint32_t i : buckets[bucket]) {
        const auto earlier = std::ranges::find_if(distinct, [&](std::uint32_t other) {
          return prints[other] == prints[i] && rows.same(first + other, first + i);
        });
        originals[i] = first + (earlier == distinct.end() ? distinct.emplace_back(i) : *earlier);
      }
    }
  });
  return originals;
}

std::size_t level_of(std::uint32_t position, const GraphShape& shape) {
  if (shape.upper_degree == 0) return 0;
  // Multiplying gives the same level on every platform, which a logarithm might not.
  double u = Random(position).unit();
  std::size_t level = 0;
  while (level < kTop && (u *= static_cast<double>(shape.upper_degree)) <= 1) ++level;
  return level;
}

Graph plan_graph(const GraphShape& shape, std::span<const std::uint32_t> originals,
                 std::span<const std::uint32_t> cells) {
  const std::size_t rows = originals.size();
  const bool has_levels = shape.upper_degree != 0;
  const double share = entry_share(rows);
  const std::size_t cell_count = cells.empty() ? 1 : std::ranges::max(cells) + 1;
  // Numbers go by rank and then by cell: higher levels or entry points first, and twins last.
  std::vector<std::uint32_t> keys(rows);
  for (std::uint32_t position = 0; position < rows; ++position) {
    const std::size_t height = has_levels
                                   ? level_of(position, shape)
                                   : static_cast<std::size_t>(Random(position).unit() < share);
    const std::size_t rank = originals[position] == position ? kTop - height : kTop + 1;
    keys[position] = rank * cell_count + (cells.empty() ? 0 : cells[position]);
  }
  const Buckets order(keys, (kTop + 2) * cell_count);
  const auto nodes_reaching = [&](std::size_t height) {
    return order.start_of((kTop - height + 1) * cell_count);
  };

  Graph graph;
  graph.numbering = Numbering({order.all().begin(), order.all().end()});
  graph.entries = has_levels ? 1 : std::max<std::size_t>(nodes_reaching(1), 1);
  graph.layers.push_back({.links = {}, .prefix = rows, .late = {}});
  for (std::size_t level = 1; has_levels && level <= kTop && nodes_reaching(level) != 0; ++level) {
    graph.layers.push_back({.links = {}, .prefix = nodes_reaching(level), .late = {}});
  }
  return graph;
}

}  // namespace nearmost
