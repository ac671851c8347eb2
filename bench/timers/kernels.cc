// Times each hot kernel on one thread. A line of output is its name, and the bytes that it read
// and the multiplies that it did in a second. See bench/suites/kernels.py.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/random.h"
#include "graph/contest.h"
#include "peak.h"
#include "simd/distances.h"
#include "simd/rounded_blocks.h"
#include "simd/short_matrix.h"
#include "simd/table_blocks.h"

namespace nearmost {
namespace {

constexpr std::size_t kDimension = 128;
constexpr std::size_t kPastCache = std::size_t{1} << 30;
constexpr std::size_t kInCache = std::size_t{128} << 10;
constexpr std::size_t kBlocksAtOnce = 32;

// `pass` reads this many bytes and does this many multiplies.
template <class Pass>
void report(std::string_view name, std::size_t bytes, std::size_t multiplies, const Pass& pass) {
  const std::size_t passes = std::clamp<std::size_t>(kPastCache / bytes, 1, 500);
  double least = kInfinity;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < passes; ++i) pass();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count() / static_cast<double>(passes));
  }
  fmt::print("{} {} {}\n", name, static_cast<double>(bytes) / least,
             static_cast<double>(multiplies) / least);
}

void time_peak() {
  constexpr std::size_t kSteps = 10'001;
  report("peak", 1, simd::multiply_in_registers(kSteps),
         [] { simd::multiply_in_registers(kSteps); });
}

void time_rows(const Buffer& memory) {
  constexpr std::size_t kRows = kPastCache / (4 * kDimension);
  constexpr std::size_t kStreams = 4;
  const std::vector<float> query(kDimension, 1);
  std::vector<const std::byte*> rows(256);
  std::vector<float> out(rows.size());
  report("rows", kPastCache, kRows * kDimension, [&] {
    for (std::size_t first = 0; first < kRows; first += rows.size()) {
      for (std::size_t i = first; i < first + rows.size(); ++i) {
        rows[i - first] = memory.data() + (i % kStreams * kRows + i) / kStreams * 4 * kDimension;
      }
      simd::squared_distances(query, rows, out.data());
    }
  });
}

template <class Blocks, class Scan>
void report_blocks(std::string_view name, Blocks blocks, std::size_t bytes, std::size_t queries,
                   const Scan& scan) {
  blocks.count = bytes / blocks.stride() / kBlocksAtOnce * kBlocksAtOnce;
  report(name, blocks.count * blocks.stride(),
         blocks.count * simd::kBlockRows * kDimension * queries, [&] {
           for (std::size_t first = 0; first < blocks.count; first += kBlocksAtOnce)
             scan(blocks.slice(first, kBlocksAtOnce));
         });
}

void time_blocks(const Buffer& memory) {
  const std::vector<std::int8_t> codes(kDimension, 1);
  const std::vector<simd::RoundedQuery> queries(simd::kQueriesPerPass, {.codes = codes.data()});
  std::vector<float> out(queries.size() * kBlocksAtOnce * simd::kBlockRows);
  const simd::RoundedBlocks nibbles{memory.data(), 0, kDimension / 8};
  report_blocks("nibbles", nibbles, kPastCache, 1, [&](const simd::RoundedBlocks& some) {
    simd::estimate_rows(some, std::span(queries).first(1), out.data());
  });
  report_blocks(
      "nibbles_batch", nibbles, kInCache, queries.size(),
      [&](const simd::RoundedBlocks& some) { simd::estimate_rows(some, queries, out.data()); });
  const std::vector<std::uint8_t> tables(4 * kDimension, 1);
  const simd::TableQuery query{.tables = tables.data(), .scale = {}};
  report_blocks("signs", simd::TableBlocks{memory.data(), 0, kDimension / 8}, kPastCache, 1,
                [&](const simd::TableBlocks& some) { simd::floors_of(some, query, out.data()); });
}

void time_nodes(const Buffer& memory) {
  constexpr std::size_t kCodes = 2 * (kCacheLine - sizeof(simd::NodeFactors));
  constexpr std::size_t kHop = 16;
  const simd::NodeRecords records{memory.data(), kCacheLine, true};
  std::vector<Node> nodes(1 << 22);
  Random random(0);
  for (Node& node : nodes) node = random.below(kPastCache / kCacheLine);
  std::vector<std::int8_t> weights(2 * kCacheLine);
  const simd::NodeQuery query = simd::query_of_node(records, 0, weights.data());
  std::vector<float> out(kHop + simd::kScoreSlack);
  report("nodes", nodes.size() * kCacheLine, nodes.size() * kCodes, [&] {
    for (std::size_t first = 0; first < nodes.size(); first += kHop) {
      simd::score_nodes(records, query, std::span(nodes).subspan(first, kHop), out.data());
    }
  });
  const Nodes cell = std::span(nodes).first(256);
  TiledNodes tiled;
  tiled.fill(records, cell);
  Contest contest;
  contest.begin(records, cell, 128);
  report("tiles", cell.size() * kCacheLine, cell.size() * cell.size() * kCodes,
         [&] { contest.run_all(tiled.tiles()); });
}

void time_projection(const Buffer& memory) {
  constexpr std::size_t kInputs = 768;
  constexpr std::size_t kVectors = 8;
  const std::int16_t* values = memory.as<std::int16_t>().data();
  std::vector<float> out(kVectors * kDimension);
  report("projection", 2 * kInputs * kDimension, kVectors * kInputs * kDimension, [&] {
    simd::multiply_shorts(values, kDimension / simd::kPanelOutputs, kInputs / 2, values, kVectors,
                          out.data());
  });
}

}  // namespace
}  // namespace nearmost

int main() try {
  // Any bytes will do that are ordinary floats too.
  const nearmost::Buffer memory(nearmost::kPastCache);
  std::ranges::fill(memory.bytes(), std::byte{0x3C});
  nearmost::time_rows(memory);
  nearmost::time_blocks(memory);
  nearmost::time_peak();
  nearmost::time_nodes(memory);
  nearmost::time_projection(memory);
} catch (...) {
  return 1;
}
