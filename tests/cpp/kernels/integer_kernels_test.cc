#include <algorithm>
#include <numeric>
#include <set>

#include "graph/beam.h"
#include "graph/visits.h"
#include "simd/node_codes.h"
#include "simd/rounded_blocks.h"
#include "simd/short_matrix.h"
#include "support.h"

namespace nearmost::test {
namespace {

// With `extreme`, every value is the greatest, which would overflow a sum that is too narrow.
template <class T>
std::vector<T> integers(std::size_t count, int least, int greatest, bool extreme = false) {
  Random random(count + greatest);
  std::vector<T> values(count, static_cast<T>(greatest));
  if (extreme) return values;
  for (T& value : values)
    value = static_cast<T>(least + static_cast<int>(random.below(greatest - least + 1)));
  return values;
}

void check_estimates(std::size_t groups, std::size_t block_count, std::size_t query_count,
                     bool extreme, bool is_fine) {
  simd::RoundedBlocks blocks{nullptr, block_count, groups, is_fine};
  auto bytes = integers<std::byte>(block_count * blocks.stride(), 0,
                                   is_fine ? simd::greatest_code(true) : 255, extreme);
  blocks.data = bytes.data();
  simd::BlockFactors factors{};
  for (std::size_t row = 0; row < 32; ++row) {
    factors.step[row] = static_cast<float>(1 + row % 2);
    factors.low[row] = -static_cast<float>(row);
    factors.norm[row] = static_cast<float>(3 * row);
  }
  for (std::size_t block = 1; block <= block_count; ++block)
    store(factors, &bytes[block * blocks.stride() - sizeof factors]);
  const auto weights = integers<std::int8_t>(query_count * 8 * groups, -63, 63, extreme);
  std::vector<simd::RoundedQuery> queries(query_count);
  for (std::size_t q = 0; q < query_count; ++q)
    queries[q] = {&weights[q * 8 * groups], 5, static_cast<float>(q), 2, -2};
  std::vector<float> estimates(query_count * block_count * 32);
  simd::estimate_rows(blocks, queries, estimates.data());
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const std::size_t q = i / 32 / block_count;
    const std::size_t row = i % 32;
    const std::byte* codes = &bytes[i / 32 % block_count * blocks.stride() + 4 * row];
    int dot = 0;
    for (std::size_t j = 0; j < 8 * groups; ++j) {
      const std::byte code = is_fine ? codes[j / 4 * 128 + j % 4]
                                     : (codes[j / 8 * 128 + j % 4] >> (j & 4)) & std::byte{15};
      dot += queries[q].codes[j] * static_cast<int>(code);
    }
    ASSERT_EQ(estimates[i],
              queries[q].base + 2 * factors.norm[row] -
                  2 * (factors.step[row] * static_cast<float>(dot) + 5 * factors.low[row]));
  }
}

TEST(RoundedBlocks, EstimatesMatchAPlainSum) {
  on_each_target([] {
    for (const std::size_t groups : {1, 8, 9, 25}) {
      for (std::size_t queries = 1; queries <= simd::kQueriesPerPass; ++queries) {
        for (const std::size_t blocks : {1, 2, 3}) {
          for (const bool is_fine : {false, true})
            check_estimates(groups, blocks, queries, blocks == 2, is_fine);
        }
      }
    }
  });
}

TEST(RoundedBlocks, SelectionKeepsRowsWithinTheirErrorAndThoseWithNoBound) {
  on_each_target([] {
    std::array<simd::BlockFactors, 2> factors{};
    std::vector<float> estimates = gaussians(64, 1);
    std::vector<std::uint32_t> expected;
    for (std::uint32_t row = 0; row < 64; ++row) {
      const float error = row == 40 ? kInfinity : static_cast<float>(row % 4) / 4;
      factors[row / 32].error[row % 32] = error;
      if (row == 40 || estimates[row] <= error / 2 - 0.5F) expected.push_back(row);
    }
    std::vector<std::uint32_t> selected(64);
    const simd::RoundedBlocks blocks{reinterpret_cast<const std::byte*>(factors.data()), 2, 0};
    selected.resize(simd::select_rows(blocks, estimates.data(), {-0.5F, 0.5F, 0}, selected.data()));
    EXPECT_EQ(selected, expected);
  });
}

void check_node_codes(std::size_t record_bytes, bool nibbles, bool extreme) {
  const std::size_t code_bytes = record_bytes - sizeof(simd::NodeFactors);
  const int greatest = nibbles ? 15 : 127;
  auto bytes = integers<std::byte>(7 * record_bytes, 0, nibbles ? 255 : 127, extreme);
  for (std::size_t node = 0; node < 7; ++node) {
    store(simd::NodeFactors{-2, static_cast<float>(node)},
          &bytes[node * record_bytes + code_bytes]);
  }
  const auto code = [&](std::size_t node, std::size_t i) {
    return (static_cast<int>(bytes[node * record_bytes + i % record_bytes]) >>
            (i < record_bytes ? 0 : 4)) &
           greatest;
  };
  const simd::NodeRecords records{bytes.data(), record_bytes, nibbles};
  auto weights = integers<std::int8_t>((nibbles ? 2 : 1) * record_bytes, -127, 127, extreme);
  auto own = weights;
  const simd::NodeQuery from_node = simd::query_of_node(records, 3, own.data());
  int own_sum = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const bool is_code = i % record_bytes < code_bytes;
    if (!is_code) weights[i] = 0;
    ASSERT_EQ(own[i], is_code ? 2 * code(3, i) - greatest : 0);
    own_sum += own[i];
  }
  EXPECT_EQ(from_node.offset, -2.0 * own_sum * greatest / 2);

  const std::vector<Node> nodes = {6, 0, 3, 3, 1};
  std::vector<float> scores(nodes.size() + simd::kScoreSlack);
  simd::score_nodes(records, {weights.data(), 10, 4, 1, 7}, nodes, scores.data());
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    int dot = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) dot += weights[i] * code(nodes[n], i);
    EXPECT_EQ(scores[n], 10 + 4 * static_cast<int>(nodes[n]) - 2 * (dot + 7));
  }
}

TEST(NodeCodes, ScoresAndWeightsMatchAPlainSum) {
  on_each_target([] {
    for (const std::size_t record_bytes : {64, 128, 320}) {
      for (const int variant : {0, 1, 2, 3})
        check_node_codes(record_bytes, variant % 2 == 0, variant > 1);
    }
  });
}

TEST(ShortMatrix, MatchesAPlainProduct) {
  on_each_target([] {
    constexpr std::size_t kInputs = 22;
    constexpr std::size_t kOutputs = 2 * simd::kPanelOutputs;
    const auto matrix = integers<std::int16_t>(kOutputs * kInputs, -500, 500);
    const auto floats = gaussians(7 * kInputs, 1);
    std::vector<std::int16_t> vectors(floats.size());
    simd::round_to_shorts(floats, 256, vectors.data());
    for (std::size_t i = 0; i < floats.size(); ++i)
      ASSERT_EQ(vectors[i], std::nearbyint(256 * floats[i]));
    std::vector<float> out(7 * kOutputs);
    simd::multiply_shorts(matrix.data(), 2, kInputs / 2, vectors.data(), 7, out.data());
    for (std::size_t i = 0; i < out.size(); ++i) {
      const std::size_t output = i % kOutputs;
      int sum = 0;
      for (std::size_t j = 0; j < kInputs; ++j) {
        sum += vectors[i / kOutputs * kInputs + j] *
               matrix[output / 16 * 16 * kInputs + j / 2 * 32 + output % 16 * 2 + j % 2];
      }
      ASSERT_EQ(out[i], sum);
    }
  });
}

TEST(Beam, HoldsTheNearestInOrderAndExpandsEachOnce) {
  on_each_target([] {
    for (const std::size_t capacity : {1, 15, 16, 17, 33, 100, 250}) {
      Beam beam;
      beam.reset(capacity);
      std::set<std::pair<float, Node>> all;
      std::set<Node> expanded;
      auto distances = integers<float>(500, -100000, 100000);
      std::vector<Node> nodes(400);
      std::iota(nodes.begin(), nodes.end(), 0);
      for (std::size_t first = 0; first < nodes.size(); first += 40) {
        beam.insert(std::span(nodes).subspan(first, 40), &distances[first]);
        for (std::size_t i = first; i < first + 40; ++i) all.emplace(distances[i], nodes[i]);
        std::vector<Node> next;
        auto expected = all.begin();
        ASSERT_EQ(beam.entries().size(), std::min(capacity, all.size()));
        for (const Neighbour entry : beam.entries()) {
          ASSERT_EQ(std::pair(entry.distance(), entry.node()), *expected++);
          if (!expanded.contains(entry.node())) next.push_back(entry.node());
        }
        std::array<Node, 3> taken{};
        next.resize(std::min(next.size(), taken.size()));
        ASSERT_TRUE(std::ranges::equal(beam.take(capacity, taken), next));
        expanded.insert(next.begin(), next.end());
      }
    }
  });
}

TEST(Beam, KeepsRepeatedNodesAndOnlyThoseBelowItsBar) {
  on_each_target([] {
    Beam beam;
    beam.reset(5);
    const std::vector<Node> nodes = {7, 7, 3, 7, 9, 3};
    const std::vector<float> distances = {2, 2, 1, 2, 8, 1};
    beam.insert(nodes, distances.data());
    beam.insert(std::span(nodes).subspan(4, 1), &distances[4]);
    EXPECT_TRUE(
        std::ranges::equal(beam.entries(), std::vector<Node>{3, 3, 7, 7, 7}, {}, &Neighbour::node));
    EXPECT_EQ(beam.bar(), 2);
  });
}

TEST(Visits, LogsEachNodeOnceAndClampsStrayOnes) {
  on_each_target([] {
    Visits visits;
    for (const std::size_t step : {1, 7, 32, 75}) {
      visits.reset(200);
      std::vector<Node> expected;
      for (Node round = 0; round < 6; ++round) {
        std::vector<Node> nodes(step);
        for (Node i = 0; i < step; ++i) nodes[i] = (11 * round + 2 * i) % 199;
        if (round == 3) nodes.back() = UINT32_MAX;
        for (const Node node : nodes) {
          if (std::ranges::count(expected, std::min(node, 199U)) == 0)
            expected.push_back(std::min(node, 199U));
        }
        visits.add(nodes);
      }
      EXPECT_TRUE(std::ranges::equal(visits.logged_since(0), expected));
    }
  });
}

}  // namespace
}  // namespace nearmost::test
