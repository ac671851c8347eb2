// The kernels that a graph's build uses.
#include <algorithm>
#include <numeric>

#include "graph/candidates.h"
#include "graph/contest.h"
#include "support.h"

namespace nearmost::test {
namespace {

struct Records {
  std::vector<std::byte> bytes;
  simd::NodeRecords view;

  // The first two hold the greatest codes, which would overflow a sum that is too narrow.
  Records(std::size_t count, std::size_t record_bytes, bool nibbles)
      : bytes(count * record_bytes), view{bytes.data(), record_bytes, nibbles} {
    Random random(count);
    const std::size_t values = nibbles ? 256 : 128;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = static_cast<std::byte>(i < 2 * record_bytes ? values - 1 : random.below(values));
    }
    for (std::size_t node = 0; node < count; ++node) {
      store(simd::NodeFactors{0.5F, static_cast<float>(node)},
            &bytes[(node + 1) * record_bytes - 8]);
    }
  }

  std::vector<float> scores(Node from, Nodes nodes) const {
    std::vector<std::int8_t> weights(2 * view.record_bytes);
    std::vector<float> all(nodes.size() + simd::kScoreSlack);
    simd::score_nodes(view, simd::query_of_node(view, from, weights.data()), nodes, all.data());
    all.resize(nodes.size());
    return all;
  }
};

std::vector<Node> descending(std::size_t count) {
  std::vector<Node> nodes(count);
  std::iota(nodes.rbegin(), nodes.rend(), 0);
  return nodes;
}

TEST(NodeTiles, ScoreAsTheRecordsDo) {
  on_each_target([] {
    for (const std::size_t record_bytes : {64, 128, 448}) {
      for (const bool nibbles : {false, true}) {
        const Records records(70, record_bytes, nibbles);
        const std::vector<Node> nodes = descending(70);
        TiledNodes tiled;
        tiled.fill(records.view, nodes);
        for (const Node from : {0, 9}) {
          std::vector<float> expected = records.scores(from, nodes);
          expected.resize(96, kInfinity);
          std::vector<float> scores(96);
          tiled.score(from, 0, std::vector<std::uint32_t>(3, 1).data(), scores.data());
          EXPECT_EQ(scores, expected);
        }
      }
    }
  });
}

TEST(Contest, EachSlotGoesToTheNearestOfItsNodes) {
  on_each_target([] {
    constexpr std::size_t kSlots = 64;
    const Records records(500, 128, true);
    const std::vector<Node> nodes = descending(500);
    const std::vector<Node> targets = {3, 4, 5, 6, 7};
    TiledNodes tiled;
    tiled.fill(records.view, nodes);
    Contest contest;
    contest.begin(records.view, targets, kSlots);
    contest.run_all(tiled.tiles());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const std::vector<float> scores = records.scores(targets[i], nodes);
      std::vector<Node> expected;
      for (std::size_t slot = 0; slot < kSlots; ++slot) {
        std::size_t best = slot;
        for (std::size_t j = slot; j < nodes.size(); j += kSlots) {
          if (scores[j] < scores[best]) best = j;
        }
        if (nodes[best] != targets[i]) expected.push_back(nodes[best]);
      }
      const std::span<Node> winners = contest.winners(i, targets[i]).first;
      EXPECT_EQ(std::vector(winners.begin(), winners.end()), expected);
    }
  });
}

TEST(Candidates, SortNearestFirst) {
  on_each_target([] {
    for (const std::size_t count : {0, 1, 33, 256, 257}) {
      std::vector<Node> nodes = descending(count);
      Random(count).shuffle(std::span(nodes));
      std::vector<float> distances(count);
      std::ranges::transform(nodes, distances.begin(),
                             [](Node node) { return 0.5F * static_cast<float>(node) - 9; });
      Candidates candidates;
      candidates.sort(nodes, distances.data());
      std::ranges::sort(nodes);
      EXPECT_TRUE(std::ranges::equal(candidates.nodes(), nodes));
      EXPECT_TRUE(std::is_sorted(candidates.distances(), candidates.distances() + count));
    }
  });
}

}  // namespace
}  // namespace nearmost::test
