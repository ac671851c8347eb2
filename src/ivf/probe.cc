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

// Scans each query's lists from rank `done` to rank `nprobe`.
void probe_ranks(const Centroids& centroids, const PartLoader& lists, QueryStates queries,
                 std::size_t done, std::size_t nprobe, const ScanFilter& filter,
                 std::vector<std::uint32_t>& probes, Job& job) {
  const std::size_t together = ceil_div(kMostProbesAtOnce, nprobe);
  for (std::size_t first = 0; first < queries.size(); first += together) {
    const QueryStates some = queries.subspan(first, std::min(together, queries.size() - first));
    probes.resize(some.size() * nprobe);
    centroids.nearest(
        some.size(), [&](std::size_t i) { return some[i]->query.values.data(); }, nprobe,
        probes.data(), job);
    const std::size_t added = nprobe - done;
    for (std::size_t i = 0; done != 0 && i < some.size(); ++i) {
      std::copy_n(&probes[i * nprobe + done], added, &probes[i * added]);
    }
    scan_lists(lists, some, std::span(probes).first(some.size() * added), filter, job);
  }
}

void probe_until_full(const InvertedLists& lists, QueryStates queries, const SearchOptions& options,
                      const RowFilter& filter, Workspace& work, Job& job) {
  const std::size_t k = queries.front()->best.k();
  const std::size_t list_count = lists.centroids.count();
  const std::uint64_t possible = std::min({k, lists.rows, filter.count().value_or(lists.rows)});
  const bool widens = std::holds_alternative<std::monostate>(options.width) && !options.radius;
  ScanFilter scan_filter(filter, lists.rows);
  // A linear search of codes trusts no floor, and scores each row as a narrow filter's does.
  scan_filter.narrow |= options.linear && lists.code_space != nullptr;
  work.unfinished.assign(queries.begin(), queries.end());
  std::size_t done = 0;
  std::size_t nprobe = first_nprobe(list_count, lists.rows, k, options, filter.count());
  while (!work.unfinished.empty() && done < nprobe) {
    probe_ranks(lists.centroids, lists.parts, work.unfinished, done, nprobe, scan_filter,
                work.probes, job);
    for (QueryState* state : work.unfinished) {
      state->admit_doubted();
      state->stats.plan = options.linear ? Plan::scan : Plan::lists;
      state->stats.width = nprobe;
    }
    std::erase_if(work.unfinished, [&](const QueryState* state) {
      return !widens || state->best.size() >= possible;
    });
    done = std::exchange(nprobe, std::min(list_count, 2 * nprobe));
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
