#include "graph/cells.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buckets.h"
#include "base/random.h"
#include "graph/contest.h"
#include "train/kmeans.h"

namespace nearmost {
namespace {

constexpr std::size_t kLeastChoices = 8;
constexpr std::size_t kMostChoices = 96;
// Scanning more rows than this for each of a build's width gained searches little.
constexpr std::size_t kScannedPerWidth = 80;
constexpr std::size_t kRowsPerPlace = 32;

// The cells' centres, coded as the rows are.
class Centres {
 public:
  Centres(const WalkSpace& space, Job& job) : rows_(space.records()) {
    const std::size_t rows = space.codes.size();
    const std::size_t codes = space.codec->shape().codes();
    const auto wanted = static_cast<std::size_t>(std::min(
        {3 * std::sqrt(static_cast<double>(rows)), static_cast<double>(rows) / 64, 65535.0}));
    const std::size_t sample = 24 * wanted;
    std::vector<float> points(sample * codes);
    job.for_ranges(sample, 1024, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t row = Random(i).in_part(i, sample, rows);
        space.codec->decode(space.codes.row(row), &points[i * codes]);
      }
    });
    const std::vector<float> means =
        train_kmeans({points, codes}, {.clusters = wanted, .iterations = 0}, job);
    count_ = means.size() / codes;
    const Buffer records(count_ * rows_.record_bytes);
    space.codec->encode_projected({means, codes}, records.data());
    std::vector<Node> all(count_);
    std::iota(all.begin(), all.end(), 0);
    tiled_.fill({records.data(), rows_.record_bytes, rows_.nibbles}, all);
  }

  std::size_t count() const { return count_; }

  // Writes each row's `each` nearest. The nearest is repeated where too few are found.
  void rank(Nodes rows, std::size_t each, std::uint16_t* out) const {
    thread_local Contest contest;
    thread_local Candidates ranked;
    contest.begin(rows_, rows, each <= 8 ? 32 : each <= 32 ? 64 : 128);
    contest.run_all(tiled_.tiles());
    for (std::size_t i = 0; i < rows.size(); ++i, out += each) {
      const auto [cells, distances] = contest.winners(i);
      ranked.sort(cells, distances.data());
      std::fill_n(out, each, cells.empty() ? 0 : ranked.nodes().front());
      std::copy_n(ranked.nodes().begin(), std::min(each, cells.size()), out);
    }
  }

 private:
  simd::NodeRecords rows_;
  std::size_t count_ = 0;
  TiledNodes tiled_;
};

// How many of its nearest cells hold this share of a probe's nearest rows.
std::size_t cells_to_scan(const Centres& centres, std::span<const Probe> probes, double share,
                          std::size_t most) {
  std::vector<std::size_t> ranks;
  std::vector<std::uint16_t> nearest(most);
  for (const Probe& probe : probes) {
    centres.rank({&probe.position, 1}, most, nearest.data());
    for (const Hit& hit : std::span(probe.neighbours).first(2 * kProbeResults)) {
      std::uint16_t cell = 0;
      centres.rank({&hit.position, 1}, 1, &cell);
      ranks.push_back(std::ranges::find(nearest, cell) - nearest.begin());
    }
  }
  std::ranges::sort(ranks);
  const std::size_t rank =
      ranks[static_cast<std::size_t>(share * static_cast<double>(ranks.size() - 1))];
  return std::min(most, std::max(rank + 1, kLeastChoices));
}

}  // namespace

Cells::Cells(const WalkSpace& space, std::span<const Probe> probes, std::size_t build_width,
             Job& job)
    : rows_(space.codes.size()) {
  const Centres centres(space, job);
  count_ = centres.count();
  const std::size_t affordable =
      std::max(build_width * kScannedPerWidth * count_ / rows_, build_width / 4 + 2);
  const auto width = static_cast<double>(build_width);
  each_ = cells_to_scan(centres, probes, width / (width + 12),
                        std::min({affordable, kMostChoices, count_}));
  choices_ = Buffer(rows_ * each_ * sizeof(std::uint16_t));
  job.begin("assigning", rows_);
  job.for_ranges(rows_, 256, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::vector<Node> rows(end - begin);
    std::iota(rows.begin(), rows.end(), begin);
    centres.rank(rows, each_, &choices_.as<std::uint16_t>()[begin * each_]);
    job.advance(end - begin);
  });
  sizes_.resize(count_);
  for (std::size_t row = 0; row < rows_; ++row) ++sizes_[nearest_to(row).front()];
}

std::vector<std::uint32_t> Cells::choices_at(std::size_t rank) const {
  std::vector<std::uint32_t> cells(rows_);
  for (std::size_t row = 0; row < rows_; ++row)
    cells[row] = nearest_to(row)[std::min(rank, each_ - 1)];
  return cells;
}

// Within a cell, rows that lean towards the same other cell go together.
std::vector<std::uint32_t> Cells::places() const {
  const Buckets by_second(choices_at(1), count_);
  const std::vector<std::uint32_t> own = choices_at(0);
  std::vector<std::uint32_t> next(count_);
  std::exclusive_scan(sizes_.begin(), sizes_.end(), next.begin(), 0U);
  std::vector<std::uint32_t> places(rows_);
  for (const std::uint32_t row : by_second.all()) places[row] = next[own[row]]++ / kRowsPerPlace;
  return places;
}

bool Cells::are_even() const {
  double pairs = 0;
  for (const double size : sizes_) pairs += size * size;
  const auto rows = static_cast<double>(rows_);
  return pairs / rows < 8 * std::sqrt(rows);
}

void Cells::for_near_nodes(const WalkSpace& space, Nodes members, std::size_t count, TakeNear take,
                           Job& job) const {
  const auto choices_of = [&](Node node) { return nearest_to(space.numbering.position_of(node)); };
  std::vector<std::uint32_t> keys(members.size());
  std::ranges::transform(members, keys.begin(),
                         [&](Node node) { return choices_of(node).front(); });
  Buckets by_cell(keys, count_);
  std::vector<std::size_t> tiles_before(count_ + 1);
  for (std::size_t cell = 0; cell < count_; ++cell) {
    for (std::uint32_t& member : by_cell[cell]) member = members[member];
    tiles_before[cell + 1] = tiles_before[cell] + ceil_div(by_cell[cell].size(), simd::kTileNodes);
  }
  // Nodes of neighbouring cells scan the same cells, each of which is tiled once for all of them.
  const std::size_t together =
      std::clamp<std::size_t>(members.size() / 32, 64, (std::size_t{1} << 18) / count + 64);
  struct alignas(kCacheLine) Work {
    Contest contest;
    TiledNodes tiled;
    std::vector<std::uint32_t> visits;
  };
  std::vector<Work> works(job.threads());
  job.for_ranges(members.size(), together,
                 [&](std::size_t begin, std::size_t end, std::size_t worker) {
                   auto& [contest, tiled, visits] = works[worker];
                   const Nodes nodes = by_cell.all().subspan(begin, end - begin);
                   contest.begin(space.records(), nodes, count);
                   visits.clear();
                   for (const Node node : nodes)
                     std::ranges::copy(choices_of(node), std::back_inserter(visits));
                   Buckets visitors(visits, count_);
                   for (std::size_t cell = 0; cell < count_; ++cell) {
                     if (visitors[cell].empty()) continue;
                     job.check();
                     for (std::uint32_t& visitor : visitors[cell])
                       visitor /= static_cast<std::uint32_t>(each_);
                     tiled.fill(space.records(), by_cell[cell]);
                     contest.run(tiled.tiles(), tiles_before[cell], visitors[cell]);
                   }
                   for (std::size_t i = 0; i < nodes.size(); ++i) {
                     const auto [near, distances] = contest.winners(i, nodes[i]);
                     take(nodes[i], near, distances, worker);
                   }
                   job.advance(nodes.size());
                 });
}

}  // namespace nearmost
