#include "disk/shards.h"

#include <algorithm>

#include "graph/code_choice.h"
#include "graph/dense_links.h"
#include "graph/node_plan.h"

namespace nearmost {

ShardPlan::ShardPlan(const NodeLists& lists, std::span<const std::uint32_t> choices,
                     std::size_t most_rows) {
  const std::size_t fewest = ceil_div(lists.rows(), most_rows);
  std::size_t count = fewest;
  cut(lists, count);
  // No cut helps against one huge list.
  while (count > 1 && count < 4 * fewest && largest(choices) > most_rows) {
    cut(lists, count += ceil_div(count, 8));
  }
}

void ShardPlan::cut(const NodeLists& lists, std::size_t count) {
  first_lists_ = {0};
  shard_of_list_.clear();
  std::size_t rows_before = 0;
  for (const std::uint32_t size : lists.sizes()) {
    if (size != 0 && rows_before * count >= first_lists_.size() * lists.rows()) {
      first_lists_.push_back(shard_of_list_.size());
    }
    shard_of_list_.push_back(first_lists_.size() - 1);
    rows_before += size;
  }
  first_lists_.push_back(lists.count());
}

std::size_t ShardPlan::largest(std::span<const std::uint32_t> choices) const {
  std::vector<std::size_t> rows(count());
  for (std::size_t i = 0; i < choices.size(); i += 2) {
    ++rows[of_list(choices[i])];
    if (of_list(choices[i + 1]) != of_list(choices[i])) ++rows[of_list(choices[i + 1])];
  }
  return std::ranges::max(rows);
}

ShardLinks::ShardLinks(const StoredRows& rows, const GraphShape& shape, Job& job)
    : originals_(find_originals(ColumnIdentity(rows.column), 0, rows.column.size(), job)),
      graph_(plan_graph(shape, originals_, {})) {
  constexpr std::size_t kLeastRowsForCodes = 512;
  WalkSpace space{rows, {}, nullptr};
  if (rows.column.size() >= kLeastRowsForCodes) {
    space.codec = choose_codec(rows, draw_probes(rows, job), job);
  }
  space = space.covering(rows, job).renumbered(graph_.numbering, job);
  graph_ = linked(std::move(graph_), space, shape, originals_, nullptr, job);
}

std::size_t ShardLinks::bytes_per_row(const Codec& codec, const GraphShape& shape) {
  constexpr std::size_t kNumberingBytes = 48;
  const std::size_t widest_code = round_up(codec.dimension() + 8, kCacheLine);
  // A batch's back links take half as much again as the links.
  return codec.row_bytes() + widest_code + shape.degree * sizeof(Node) * 3 / 2 + kNumberingBytes;
}

}  // namespace nearmost
