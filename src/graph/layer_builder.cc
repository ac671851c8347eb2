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

void LayerBuilder::walk_to(Node node, bool from_first_node, std::size_t width,
                           Worker& worker) const {
  worker.scorer->aim_at_node(node);
  worker.walker.walk(graph_, *worker.scorer,
                     {.width = width,
                      .capacity = width,
                      .level = level_,
                      .from_first_node = from_first_node,
                      .excluded = {&node, 1}});
}

void LayerBuilder::insert(std::span<Node> nodes, bool from_first_node, std::size_t width) {
  while (!nodes.empty()) {
    const auto batch = nodes.first(std::min(nodes.size(), 1 + inserted_ / kNodesPerBatchNode));
    nodes = nodes.subspan(batch.size());
    // Neighbouring numbers walk through the same nodes, which are then in the cache.
    std::ranges::sort(batch);
    const std::size_t grain = std::clamp<std::size_t>(batch.size() / 64, 2, 4096 / width + 2);
    job_.for_ranges(batch.size(), grain,
                    [&](std::size_t begin, std::size_t end, std::size_t number) {
                      Worker& worker = workers_[number];
                      for (const Node node : batch.subspan(begin, end - begin)) {
                        walk_to(node, from_first_node, width, worker);
                        worker.candidates.assign(worker.walker.beam().entries());
                        // No walk can come to this node until its back links are in.
                        set_links(node, worker.pruner.choose(worker.candidates, degree_,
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
      // Leave some room, or each later back link would cost another pruning.
      add_links(edges[own[by_target[slot].front()]] >> 32, sources, degree_ - degree_ / 6,
                workers_[number]);
    }
  });
}

// In clustered data all of a node's near candidates lie in its own cluster, and would crowd out the
// sample's long links. So those are set aside, and get their places back at the end.
void LayerBuilder::link_together(Nodes nodes, Nodes sample, NearScan scan) {
  const std::size_t each = degree_ * 3 / 4;
  std::vector<Node> long_links(sample.size() * each);
  job_.for_ranges(sample.size(), 256, [&](std::size_t begin, std::size_t end, std::size_t number) {
    for (std::size_t i = begin; i < end; ++i) {
      gather(sample[i], {}, workers_[number]);
      choose_links(sample[i], workers_[number].nodes, each, workers_[number]);
      std::copy_n(links_of(sample[i]).begin(), each, &long_links[i * each]);
    }
  });
  link_near(nodes, scan);
  link_back(nodes);
  job_.for_ranges(sample.size(), 256, [&](std::size_t begin, std::size_t end, std::size_t number) {
    Worker& worker = workers_[number];
    std::vector<Node> near;
    for (std::size_t i = begin; i < end; ++i) {
      near.assign(links_of(sample[i]).begin(), links_of(sample[i]).end());
      set_links(sample[i], std::span(long_links).subspan(i * each, each));
      gather(sample[i], near, worker);
      set_links(sample[i], std::span(worker.nodes).first(std::min(degree_, worker.nodes.size())));
    }
  });
}

void LayerBuilder::link_near(Nodes nodes, NearScan scan) {
  const auto link = [&](Node node, Nodes near, std::span<const float> distances,
                        std::size_t number) {
    Worker& worker = workers_[number];
    worker.scorer->prefetch(near, 0);
    worker.candidates.sort(near, distances.data());
    set_links(node, worker.pruner.choose(worker.candidates, degree_, shape_.alpha, *worker.scorer));
    // Only a twin may be left without links.
    if (near.empty()) links_of(node).front() = 0;
  };
  // A greater alpha fills the places from fewer candidates.
  scan(nodes, shape_.alpha == 1 ? shape_.build_width : ceil_div(3 * shape_.build_width, 4), link);
}

void LayerBuilder::link_back(Nodes nodes) {
  Buckets sources(links_, layer_.prefix);
  job_.for_ranges(nodes.size(), 256, [&](std::size_t begin, std::size_t end, std::size_t number) {
    for (const Node node : nodes.subspan(begin, end - begin)) {
      for (std::uint32_t& place : sources[node]) place /= static_cast<std::uint32_t>(degree_);
      add_links(node, sources[node], degree_, workers_[number]);
    }
  });
}

// Leaves in `worker.nodes` the node's links, and then those of `more` that are neither among them
// nor the node itself.
void LayerBuilder::gather(Node node, Nodes more, Worker& worker) const {
  const Nodes places = links_of(node);
  std::size_t count = count_links(node, places);
  worker.nodes.resize(count + more.size());
  std::copy_n(places.begin(), count, worker.nodes.begin());
  for (const Node other : more) {
    std::uint32_t repeats = other == node ? 1 : 0;
    for (const Node link : places) repeats |= link == other ? 1 : 0;
    worker.nodes[count] = other;
    count += 1 - repeats;
  }
  worker.nodes.resize(count);
}

void LayerBuilder::add_links(Node node, Nodes more, std::size_t most, Worker& worker) const {
  gather(node, more, worker);
  if (worker.nodes.size() <= degree_) {
    set_links(node, worker.nodes);
  } else {
    choose_links(node, worker.nodes, most, worker);
  }
}

void LayerBuilder::choose_links(Node node, Nodes nodes, std::size_t most, Worker& worker) const {
  worker.scorer->prefetch(nodes, 0);
  worker.scorer->aim_at_node(node);
  worker.scorer->score(nodes, at_least(worker.distances, nodes.size() + simd::kScoreSlack));
  worker.candidates.sort(nodes, worker.distances.data());
  set_links(node, worker.pruner.choose(worker.candidates, most, shape_.alpha, *worker.scorer));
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
    walk_to(orphan, from_first_node, shape_.build_width, worker);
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
