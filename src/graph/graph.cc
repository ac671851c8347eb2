#include "graph/graph.h"

namespace nearmost {
namespace {

std::string of_level(std::string_view name, std::size_t level) {
  return fmt::format("graph.{}.{}", name, level);
}

}  // namespace

Numbering::Numbering(std::vector<std::uint32_t> position_of_node) {
  std::vector<Node> nodes(position_of_node.size());
  for (Node node = 0; node < nodes.size(); ++node) nodes[position_of_node[node]] = node;
  positions_ = Column::of(std::move(position_of_node));
  nodes_ = Column::of(std::move(nodes));
}

Numbering::Numbering(const Container& container, std::size_t count)
    : positions_(container.column("graph.positions", count, sizeof(Node), Placement::resident)),
      nodes_(container.column("graph.nodes", count, sizeof(Node))) {}

void Numbering::save(ContainerContents& contents) const {
  contents.set("graph.renumbered", renumbered());
  contents.add("graph.positions", positions_);
  contents.add("graph.nodes", nodes_);
}

void Numbering::preload(Job& job) const {
  positions_.preload(job);
  nodes_.preload(job);
}

Graph::Graph(const Container& container, const GraphShape& shape, std::size_t rows)
    : layers(container.number("graph.levels", 1, shape.upper_degree == 0 ? 1 : kMostLevels)) {
  for (std::size_t level = 0; level < layers.size(); ++level) {
    Layer& layer = layers[level];
    layer.prefix = container.number(of_level("prefix", level), 1, level == 0 ? rows : linked());
    layer.late = container.array<Node>(of_level("late", level),
                                       container.number(of_level("late", level), 0, rows));
    layer.links = container.column(of_level("links", level), layer.prefix + layer.late.size(),
                                   (level == 0 ? shape.degree : shape.upper_degree) * sizeof(Node),
                                   Placement::resident);
  }
  numbering = {container, container.number("graph.renumbered", 1, linked())};
  entries = container.number("graph.entries", 1, linked());
  late_entries = container.array<Node>("graph.late_entries",
                                       container.number("graph.late_entries", 0, linked()));
  for (Node& node : late_entries) node = std::min<Node>(node, linked() - 1);
  if (container.has("graph.twins"))
    next_twins = container.column("graph.twins", linked(), sizeof(Node));
}

void Graph::save(ContainerContents& contents) const {
  contents.set("graph.levels", layers.size());
  contents.set("graph.entries", entries);
  contents.set("graph.late_entries", late_entries.size());
  contents.add("graph.late_entries", Column::of(late_entries));
  for (std::size_t level = layers.size(); level-- > 0;) {
    contents.set(of_level("prefix", level), layers[level].prefix);
    contents.set(of_level("late", level), layers[level].late.size());
    contents.add(of_level("late", level), Column::of(layers[level].late));
    contents.add(of_level("links", level), layers[level].links);
  }
  numbering.save(contents);
  if (next_twins.size() != 0) contents.add("graph.twins", next_twins);
}

void Graph::preload(Job& job) const {
  for (const Layer& layer : layers) layer.links.preload(job);
  numbering.preload(job);
  next_twins.preload(job);
}

std::size_t Graph::bytes() const {
  std::size_t total = numbering.renumbered() * sizeof(Node) + next_twins.bytes();
  for (const Layer& layer : layers) total += layer.links.bytes();
  return total;
}

}  // namespace nearmost
