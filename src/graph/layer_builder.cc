#include "graph/layer_builder.h"

#include <algorithm>

#include "base/buckets.h"

namespace nearmost {
namespace {

// The nodes of a batch cannot link to each other, so a batch is a small share of those inserted
// before it. Older nodes don't count: added rows may all be near each other and nothing else.
constexpr std::size_t kNodesPerBatchNode = 12;
// Back links are grouped by target in stripes of this many nodes, one task each.
constexpr std::size_t kStripeShift = 10;

std::size_t count_links(Node node, Nodes links) {
  return std::ranges::find(links, node) - links.begin();
}

}  // namespace

LayerBuilder::LayerBuilder(Graph& graph, std::size_t level, const GraphShape& shape,
                           Workers& workers, Job& job)
    : graph_(graph),
      layer_(graph.layers[level]),
      level_(level),
      shape_(shape),
      degree_(level == 0 ? shape.degree : shape.upper_degree),
      workers_(workers),
      job_(job) {
  const std::size_t slots = layer_.prefix + layer_.late.size();
  const std::size_t kept = layer_.links.size();
  Buffer buffer(slots * degree_ * sizeof(Node));
  links_ = buffer.as<Node>();
  std::byte* next = buffer.data();
  layer_.links.stream(
      [&](std::span<const std::byte> old) { next = std::ranges::copy(old, next).out; }, job);
  layer_.links = {SharedBytes::of(std::move(buffer)), degree_ * sizeof(Node)};
  job.for_ranges(slots - kept, 1 << 14, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t slot = kept + begin; slot < kept + end; ++slot) {
      set_links(slot < layer_.prefix ? slot : layer_.late[slot - layer_.prefix], {});
    }
  });
}

void LayerBuilder::set_links(Node node, Nodes links) const {
  const std::span<Node> places = links_of(node);
  std::fill(std::ranges::copy(links, places.begin()).out, places.end(), node);
}

void LayerBuilder::walk_to(Node node, bool from_first_node, Worker& worker) const {
  worker.scorer->aim_at_node(node);
  worker.walker.walk(graph_, *worker.scorer,
                     {.width = shape_.build_width,
                      .capacity = shape_.build_width,
                      .level = level_,
                      .from_first_node = from_first_node,
                      .excluded = node});
}

void LayerBuilder::insert(std::span<Node> nodes, bool from_first_node) {
  while (!nodes.empty()) {
    const auto batch = nodes.first(std::min(nodes.size(), 1 + inserted_ / kNodesPerBatchNode));
    nodes = nodes.subspan(batch.size());
    // Neighbouring numbers walk through the same nodes, which are then in the cache.
    std::ranges::sort(batch);
    const std::size_t grain =
        std::clamp<std::size_t>(batch.size() / 64, 2, 4096 / shape_.build_width + 2);
    job_.for_ranges(
        batch.size(), grain, [&](std::size_t begin, std::size_t end, std::size_t number) {
          Worker& worker = workers_[number];
          for (const Node node : batch.subspan(begin, end - begin)) {
            walk_to(node, from_first_node, worker);
            // No walk can come to this node until its back links are in.
            set_links(node, worker.pruner.choose(worker.walker.beam().entries(), degree_,
                                                 shape_.alpha, *worker.scorer));
          }
          if (level_ == 0) job_.advance(end - begin);
        });
    add_back_links(batch);
    inserted_ += batch.size();
  }
}

void LayerBuilder::add_back_links(Nodes batch) {
  std::vector<std::uint64_t> edges;  // target, then source
  std::vector<std::uint32_t> stripes;
  edges.reserve(batch.size() * degree_);
  stripes.reserve(batch.size() * degree_);
  for (const Node source : batch) {
    const Nodes links = links_of(source);
    for (const Node target : links.first(count_links(source, links))) {
      edges.push_back(std::uint64_t{target} << 32 | source);
      stripes.push_back(layer_.slot_of(target) >> kStripeShift);
    }
  }
  const Buckets by_stripe(stripes, (layer_.links.size() >> kStripeShift) + 1);
  job_.for_each(by_stripe.count(), [&](std::size_t stripe, std::size_t number) {
    const auto own = by_stripe[stripe];
    if (own.empty()) return;
    std::vector<std::uint32_t> slots(own.size());
    std::ranges::transform(own, slots.begin(), [&](std::uint32_t edge) {
      return layer_.slot_of(edges[edge] >> 32) - (stripe << kStripeShift);
    });
    const Buckets by_target(slots, std::size_t{1} << kStripeShift);
    std::vector<Node> sources;
    for (std::size_t slot = 0; slot < by_target.count(); ++slot) {
      if (by_target[slot].empty()) continue;
      sources.clear();
      for (const std::uint32_t i : by_target[slot])
        sources.push_back(static_cast<Node>(edges[own[i]]));
      add_links(edges[own[by_target[slot].front()]] >> 32, sources, workers_[number]);
    }
  });
}

void LayerBuilder::add_links(Node node, Nodes more, Worker& worker) const {
  const std::span<Node> places = links_of(node);
  const std::size_t used = count_links(node, places);
  if (used + more.size() <= degree_) {
    std::ranges::copy(more, &places[used]);
    return;
  }
  worker.nodes.assign(places.data(), places.data() + used);
  worker.nodes.insert(worker.nodes.end(), more.begin(), more.end());
  worker.scorer->prefetch(worker.nodes, 0);
  worker.scorer->aim_at_node(node);
  worker.scorer->score(worker.nodes,
                       at_least(worker.distances, worker.nodes.size() + simd::kScoreSlack));
  worker.candidates.clear();
  for (std::size_t i = 0; i < worker.nodes.size(); ++i) {
    worker.candidates.emplace_back(worker.distances[i], worker.nodes[i]);
  }
  std::sort(worker.candidates.begin(), worker.candidates.end());
  // Leave some room, or each later back link would cost another pruning.
  set_links(node, worker.pruner.choose(worker.candidates, degree_ - degree_ / 6, shape_.alpha,
                                       *worker.scorer));
}

void LayerBuilder::connect_all() {
  std::vector<bool> reached(layer_.prefix);
  std::vector<Node> queue;
  std::size_t done = 0;
  const auto reach_from = [&](Node start) {
    reached[start] = true;
    queue.push_back(start);
    for (; done < queue.size(); ++done) {
      if (done % (1 << 16) == 0) job_.check();
      if (done + 8 < queue.size())
        prefetch(links_of(queue[done + 8]).data(), degree_ * sizeof(Node));
      for (const Node next : links_of(queue[done])) {
        if (next >= reached.size() || reached[next]) continue;
        reached[next] = true;
        queue.push_back(next);
      }
    }
  };
  reach_from(0);
  for (Node node = 0; node < reached.size(); ++node) {
    // Only a twin has no links of its own.
    if (reached[node] || links_of(node).front() == node) continue;
    job_.check();
    attach(node, reached);
    reach_from(node);
  }
}

void LayerBuilder::attach(Node orphan, const std::vector<bool>& reached) {
  Worker& worker = workers_.front();
  std::optional<Node> nearest;
  for (const bool from_first_node : {false, true}) {
    walk_to(orphan, from_first_node, worker);
    for (const Neighbour entry : worker.walker.beam().entries()) {
      if (!reached[entry.node()]) continue;
      nearest = nearest.value_or(entry.node());
      const std::span<Node> places = links_of(entry.node());
      if (places.back() != entry.node()) continue;
      places[count_links(entry.node(), places)] = orphan;
      return;
    }
    if (nearest) break;
  }
  // No node near it has room. Putting it in the middle of a link keeps the far end reachable.
  const Node far_end = std::exchange(links_of(nearest.value_or(0)).back(), orphan);
  const std::span<Node> own = links_of(orphan);
  if (std::ranges::find(own, far_end) == own.end()) {
    own[std::min(count_links(orphan, own), degree_ - 1)] = far_end;
  }
}

}  // namespace nearmost
