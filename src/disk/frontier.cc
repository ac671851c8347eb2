#include "disk/frontier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace nearmost {
namespace {

// A filter thins out the nodes of a block or pushes the blocks away, so it gets more of them.
constexpr double kMostFilterWidening = 4;

}  // namespace

void Frontier::aim(const DiskGraph& graph, const NodeFilter& filter, const Query& query) {
  graph_ = &graph;
  filter_ = &filter;
  graph.guide.aim_at(query, aim_);
}

void Frontier::start(const Sizes& sizes, Job& job) {
  sizes_ = sizes;
  beam_.reset(sizes.capacity);
  blocks_.reset(graph_->lists->blocks());
  blocks_settled_ = blocks_estimated_ = nodes_estimated_ = repeats_ = 0;
  const std::vector<std::uint32_t>* few = filter_->eligible_blocks();
  has_met_all_ = few != nullptr && static_cast<double>(few->size() * kBlockNodes) <=
                                       kMostFilterWidening * static_cast<double>(sizes.first_rows);
  if (!has_met_all_) {
    meet_nearest_lists(job);
    return;
  }
  for (const std::uint32_t block : *few) blocks_.add(block);
}

void Frontier::meet_nearest_lists(Job& job) {
  const std::size_t rows = sizes_.first_rows;
  const NodeLists& lists = *graph_->lists;
  const std::size_t usual = ceil_div(rows * lists.count(), lists.rows());
  std::size_t rows_passed = 0;
  const auto is_enough = [&](std::size_t probed) {
    // One list of copies must not stand for all of them.
    if (2 * probed < usual || nodes_estimated_ < sizes_.capacity) return false;
    const double thinning =
        static_cast<double>(rows_passed) / static_cast<double>(nodes_estimated_);
    return static_cast<double>(blocks_estimated_ * kBlockNodes) >=
           static_cast<double>(rows) * std::min(kMostFilterWidening, std::sqrt(thinning));
  };
  nearest_lists_.clear();
  for (std::size_t probed = 0; probed < lists.count(); ++probed) {
    if (is_enough(probed)) return;
    if (probed == nearest_lists_.size()) {
      nearest_lists_.resize(std::min(lists.count(), std::max(usual + 1, 4 * probed)));
      graph_->guide.nearest_lists(aim_, nearest_lists_, job);
    }
    const std::uint32_t list = nearest_lists_[probed];
    for (auto block = lists.first_block(list); block < lists.first_block(list + 1); ++block) {
      blocks_.add(block);
    }
    rows_passed += lists.sizes()[list];
    estimate_new_blocks();
  }
  has_met_all_ = true;
}

void Frontier::estimate_new_blocks() {
  const std::span<const std::uint32_t> blocks = blocks_.in_order();
  const Column& codes = graph_->codes;
  std::array<Node, kBlockNodes> nodes;
  std::array<float, kBlockNodes> distances;
  std::uint32_t list = UINT32_MAX;
  float base = 0;
  for (; blocks_settled_ < blocks.size(); ++blocks_settled_) {
    const std::uint32_t block = blocks[blocks_settled_];
    const std::uint32_t eligible = filter_->eligible_in(block);
    if (eligible == 0) continue;
    if (blocks_settled_ + 1 < blocks.size() && blocks[blocks_settled_ + 1] != block + 1) {
      prefetch(codes.row(blocks[blocks_settled_ + 1]),
               std::min<std::size_t>(codes.row_bytes(), 2048));
    }
    if (list != graph_->lists->list_of_block(block)) {
      list = graph_->lists->list_of_block(block);
      base = graph_->guide.base_of(aim_, list);
    }
    graph_->guide.estimate(aim_, base, codes.row(block), distances.data());
    rule_out(eligible, distances.data());
    std::iota(nodes.begin(), nodes.end(), block * kBlockNodes);
    beam_.insert(nodes, distances.data());
    ++blocks_estimated_;
    nodes_estimated_ += std::popcount(eligible);
  }
}

// Copies of a row lie side by side, and no more of them are kept than could be results. They would
// fill the beam, and push out nodes whose estimates are only a little too high.
void Frontier::rule_out(std::uint32_t eligible, float* distances) {
  for (std::uint32_t left = ~eligible; left != 0; left &= left - 1) {
    distances[std::countr_zero(left)] = kInfinity;
  }
  float last = last_estimate_;
  std::size_t repeats = repeats_;
  for (std::uint32_t left = eligible; left != 0; left &= left - 1) {
    float& distance = distances[std::countr_zero(left)];
    repeats = std::exchange(last, distance) == distance ? repeats + 1 : 1;
    if (repeats > sizes_.results) distance = kInfinity;
  }
  last_estimate_ = last;
  repeats_ = repeats;
}

}  // namespace nearmost
