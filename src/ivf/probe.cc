#include "ivf/probe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/scratch.h"
#include "scan/list_scan.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostProbesAtOnce = std::size_t{1} << 22;
constexpr std::size_t kMostPreparedBytes = std::size_t{16} << 20;

struct Workspace {
  std::vector<QueryState*> unfinished;
  std::vector<std::uint32_t> probes;
  std::vector<std::vector<Hit>> before;
  std::vector<bool> was_upset;
  Buffer prepared;
  std::vector<Query> given;
};

std::size_t first_nprobe(std::size_t lists, std::uint64_t rows, std::size_t k,
                         const SearchOptions& options, std::optional<std::uint64_t> allowed) {
  if (options.linear) return lists;
  if (const auto* nprobe = std::get_if<Nprobe>(&options.width)) {
    return std::min<std::size_t>(nprobe->lists, lists);
  }
  if (rows == 0 || allowed == 0) return 1;
  const std::size_t base = std::min(lists, std::max({std::size_t{8}, ceil_div(lists, 16),
                                                     ceil_div(4 * k, ceil_div(rows, lists))}));
  const __uint128_t passing = std::min(allowed.value_or(rows), rows);
  const __uint128_t scaled = (base * __uint128_t{rows} + passing - 1) / passing;
  const __uint128_t cap =
      base *
      static_cast<__uint128_t>(options.max_initial_filter_expansion_factor.value_or(INT64_MAX));
  return static_cast<std::size_t>(std::min({__uint128_t{lists}, scaled, cap}));
}

// Where centroids recede quickly the neighbours lie in few lists, so a list is left out once its
// rank, times the share by which the nearest centroid is nearer, passes the margin.
std::size_t lists_within(float margin, std::span<const Hit> nearest) {
  std::size_t rank = 1;
  while (rank < nearest.size() &&
         static_cast<float>(rank) * (nearest[rank].distance - nearest[0].distance) <=
             margin * nearest[rank].distance) {
    ++rank;
  }
  return rank;
}

// Scans each query's lists from those that it has been through up to rank `nprobe`, or to its
// margin times `margin_scale`.
void probe_further(const InvertedLists& lists, QueryStates queries, std::size_t nprobe,
                   float margin_scale, Centroids::Ranking ranking, const ScanFilter& filter,
                   std::vector<std::uint32_t>& probes, Job& job) {
  const std::size_t together = ceil_div(kMostProbesAtOnce, nprobe);
  for (std::size_t first = 0; first < queries.size(); first += together) {
    const QueryStates some = queries.subspan(first, std::min(together, queries.size() - first));
    probes.assign(some.size() * nprobe, kNoList);
    const auto choose = [&](std::size_t i, std::span<const Hit> nearest) {
      QueryState& state = *some[i];
      if (state.list_margin != 0 && lists.centroids.is_euclidean()) {
        nearest = nearest.first(lists_within(state.list_margin * margin_scale, nearest));
      }
      const std::size_t done = std::exchange(state.stats.width, nearest.size());
      std::ranges::transform(nearest.subspan(done), &probes[i * nprobe], &Hit::position);
    };
    lists.centroids.for_nearest(
        some.size(), [&](std::size_t i) { return some[i]->query.values.data(); }, nprobe, ranking,
        choose, job);
    scan_lists(lists.parts, some, probes, filter, job);
  }
  for (QueryState* state : queries) state->admit_doubted();
}

// The share of a query's results that came in the last round.
double share_changed(const QueryState& state, std::span<const Hit> before) {
  const std::span<const Hit> now = state.best.unordered();
  if (now.empty()) return 0;
  const Hit worst = *std::max_element(now.begin(), now.end());
  const auto kept = std::ranges::count_if(before, [&](const Hit& hit) { return !(worst < hit); });
  return static_cast<double>(now.size() - kept) / static_cast<double>(now.size());
}

// The nearest lists may hold few allowed rows, or only poor ones. So under a filter, a recall
// target goes on doubling the lists until the outer half adds little.
void probe_until_full(const InvertedLists& lists, QueryStates queries, const SearchOptions& options,
                      const RowFilter& filter, Workspace& work, Job& job) {
  const std::size_t k = queries.front()->best.k();
  const std::size_t list_count = lists.centroids.count();
  const std::uint64_t possible = std::min(
      {static_cast<std::uint64_t>(options.k), lists.rows, filter.count().value_or(lists.rows)});
  const float margin = queries.front()->list_margin;
  const bool fills = (margin != 0 || options.width.index() == 0) && !options.radius;
  const bool settles = margin != 0 && filter.active() && margin < static_cast<float>(list_count);
  const std::size_t planned = first_nprobe(list_count, lists.rows, k, options, filter.count());
  ScanFilter scan_filter(filter, lists.rows);
  // A linear search of codes trusts no floor, and scores each row as a narrow filter's does.
  scan_filter.narrow |= options.linear && lists.code_space != nullptr;
  work.unfinished.assign(queries.begin(), queries.end());
  work.was_upset.assign(queries.size(), false);
  auto ranking = margin != 0 && !settles ? Centroids::Ranking::rough : Centroids::Ranking::exact;
  for (float scale = settles ? 0.5F : 1; !work.unfinished.empty(); scale *= 2) {
    work.before.resize(settles ? work.unfinished.size() : 0);
    for (std::size_t i = 0; i < work.before.size(); ++i) {
      const std::span<const Hit> hits = work.unfinished[i]->best.unordered();
      work.before[i].assign(hits.begin(), hits.end());
    }
    const auto scaled =
        static_cast<std::size_t>(std::ceil(double{scale} * static_cast<double>(planned)));
    probe_further(lists, work.unfinished, std::min(scaled, list_count), scale, ranking, scan_filter,
                  work.probes, job);
    std::size_t left = 0;
    for (std::size_t i = 0; i < work.unfinished.size(); ++i) {
      QueryState& state = *work.unfinished[i];
      state.stats.plan = options.linear ? Plan::scan : Plan::lists;
      // After an upset, the query is likely far from the allowed rows, and its neighbours lie so
      // thinly over the lists that one quiet round proves little.
      const double change = settles ? share_changed(state, work.before[i]) : 0;
      const bool goes_on = scale < 1 || (fills && state.best.size() < possible) ||
                           change > 1.0 / 12 || work.was_upset[i];
      work.was_upset[left] = scale >= 1 && change > 0.25 && k > 2;
      if (goes_on && state.stats.width < list_count) work.unfinished[left++] = &state;
    }
    work.unfinished.resize(left);
    // Rounds must agree on the order of the lists, so the rare short result starts again.
    if (std::exchange(ranking, Centroids::Ranking::exact) == Centroids::Ranking::rough) {
      for (QueryState* state : work.unfinished) {
        state->best.reset(k);
        state->stats.width = 0;
      }
    }
  }
}

}  // namespace

std::size_t automatic_nlist(std::uint64_t rows) {
  const double root = std::sqrt(static_cast<double>(std::max<std::uint64_t>(rows, 1)));
  const std::size_t below = std::bit_floor(static_cast<std::size_t>(root));
  const std::size_t nearest = root > 1.5 * static_cast<double>(below) ? 2 * below : below;
  return std::min(nearest, std::bit_floor(std::max<std::uint64_t>(rows / 64, 1)));
}

Centroids centroids_for_rows(std::vector<float> values, std::size_t dimension, Metric metric) {
  return {std::move(values), dimension, metric == Metric::cosine};
}

Centroids centroids_for_queries(std::vector<float> values, std::size_t dimension, Metric metric) {
  return {std::move(values), dimension, metric == Metric::cosine,
          metric == Metric::inner_product ? Metric::inner_product : Metric::l2};
}

void check_list_number(std::size_t list, std::size_t list_count) {
  if (list >= list_count) reject("there is no list {}: the index has {}", list, list_count);
}

void probe_lists(const InvertedLists& lists, QueryStates queries, const SearchOptions& options,
                 const RowFilter& filter, Job& job) {
  Scratch<Workspace> work;
  if (queries.size() > 1) work.discard_after_use();
  if (lists.code_space == nullptr) {
    probe_until_full(lists, queries, options, filter, *work, job);
    return;
  }
  const std::size_t bytes = round_up(lists.code_space->prepared_bytes(), kCacheLine);
  const std::size_t together = std::min(queries.size(), ceil_div(kMostPreparedBytes, bytes));
  if (work->prepared.size() < together * bytes) work->prepared = Buffer(together * bytes);
  Query* given = at_least(work->given, together);
  for (std::size_t first = 0; first < queries.size(); first += together) {
    const QueryStates some = queries.subspan(first, std::min(together, queries.size() - first));
    job.for_ranges(some.size(), 32, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) {
        given[i] = some[i]->query;
        some[i]->query = lists.code_space->prepare(given[i], work->prepared.data() + i * bytes);
      }
    });
    probe_until_full(lists, some, options, filter, *work, job);
    for (std::size_t i = 0; i < some.size(); ++i) some[i]->query = given[i];
  }
}

}  // namespace nearmost
