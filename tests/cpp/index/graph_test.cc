#include "graph/graph.h"

#include <set>

#include "graph/node_plan.h"
#include "graph/pruner.h"
#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::size_t kDimension = 8;

// Far-apart clumps, and many copies of a few rows.
std::vector<float> awkward_rows(std::size_t count) {
  std::vector<float> values = gaussians(count * kDimension, 1);
  for (std::size_t row = 0; row < count; ++row) {
    values[row * kDimension + row % kDimension] += 100 * static_cast<float>(row % 29);
    if (row % 5 == 4)
      std::copy_n(&values[row % 3 * kDimension], kDimension, &values[row * kDimension]);
  }
  return values;
}

void check_links(const Index& index, const GraphShape& shape) {
  const auto file = bytes_of(index);
  const Graph graph({std::make_shared<Input>(memory_reader(file)), file}, shape, index.count());
  std::set<Node> reached = {0};
  std::multiset<std::uint32_t> rows;
  for (std::vector<Node> stack = {0}; !stack.empty();) {
    const Node node = stack.back();
    stack.pop_back();
    rows.insert(graph.numbering.position_of(node));
    graph.for_each_twin(graph.numbering.position_of(node),
                        [&](std::uint32_t twin) { return *rows.insert(twin) == twin; });
    const Nodes links = graph.layers[0].links_of(node);
    for (const Node next : links) {
      ASSERT_TRUE(next == node || std::ranges::count(links, next) == 1);
      if (reached.insert(next).second) stack.push_back(next);
    }
  }
  EXPECT_EQ(rows.size(), graph.linked());
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), graph.linked());
  for (std::size_t level = 1; level < graph.layers.size(); ++level) {
    const Layer& layer = graph.layers[level];
    for (const Node node : reached) {
      const bool is_member = node < layer.prefix || std::ranges::binary_search(layer.late, node);
      ASSERT_EQ(is_member, level_of(graph.numbering.position_of(node), shape) >= level);
    }
  }
}

TEST(Graph, ReachesEveryRowOnceAfterABuildAndAfterAdding) {
  const auto values = awkward_rows(5000);
  const Rows rows{values, kDimension};
  for (const std::size_t links : {2, 16}) {
    for (const bool is_hnsw : {true, false}) {
      const GraphShape shape{.degree = is_hnsw ? 2 * links : links,
                             .upper_degree = is_hnsw ? links : 0};
      Index index = build(rows.slice(0, 3000), {},
                          is_hnsw ? BuildOptions(Hnsw{Metric::l2, links})
                                  : BuildOptions(Vamana{Metric::l2, links}));
      check_links(index, shape);
      for (const std::size_t first : {3000, 4000}) index.add(rows.slice(first, 1000));
      check_links(index, shape);
    }
  }
}

TEST(Graph, EachLevelHoldsAShareOfTheOneBelow) {
  std::array<double, kMostLevels> counts{};
  for (std::uint32_t position = 0; position < 100000; ++position)
    ++counts.at(level_of(position, {.upper_degree = 10}));
  EXPECT_NEAR(counts[1], 9000, 300);
  EXPECT_NEAR(counts[2], 900, 100);
}

// Nodes are points on a line, and distances are squared.
struct LineScorer final : NodeScorer {
  std::vector<float> places;
  float target = 0;

  void aim_at_node(Node node) override { target = places[node]; }
  void prefetch(Nodes, std::size_t) const override {}
  void score(Nodes nodes, float* distances) override {
    for (const Node node : nodes) *distances++ = (places[node] - target) * (places[node] - target);
  }
};

TEST(Pruner, PassesOverACandidateThatAChosenOneIsNearer) {
  LineScorer line;
  line.places = {1, 2, 20, -30};
  const std::vector<float> distances = {400, 1, 900, 4};
  Candidates from_origin;
  from_origin.sort(std::vector<Node>{2, 0, 3, 1}, distances.data());
  const auto chosen = [&](std::size_t most, float alpha) {
    Pruner pruner;
    const Nodes nodes = pruner.choose(from_origin, most, alpha, line);
    return std::vector(nodes.begin(), nodes.end());
  };
  EXPECT_THAT(chosen(4, 1), testing::ElementsAre(0, 3));
  EXPECT_THAT(chosen(4, 1.2F), testing::ElementsAre(0, 3, 2));
  EXPECT_THAT(chosen(2, 1.2F), testing::ElementsAre(0, 3));
}

}  // namespace
}  // namespace nearmost::test
