#include "ivf/probe.h"

#include <algorithm>
#include <bit>
#include <cfloat>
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
  std::vector<std::uint8_t> has_lists;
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
std::size_t lists_within(double margin, std::span<const Hit> nearest) {
  std::size_t rank = 1;
  while (rank < nearest.size() &&
         static_cast<float>(rank) * (nearest[rank].distance - nearest[0].distance) <=
             margin * nearest[rank].distance) {
    ++rank;
  }
  return rank;
}

// A query's reach among lists: how far its nearest centroids are, over how much farther the last
// ranked one is. Never 0, which stands for unknown.
float flatness(std::span<const Hit> nearest) {
  constexpr std::size_t kNear = 4;
  if (nearest.size() < Remoteness::kListsRanked) return FLT_MIN;
  float near = 0;
  for (const Hit& hit : nearest.first(kNear)) near += hit.distance / kNear;
  return std::max(near / std::max(nearest[Remoteness::kListsRanked - 1].distance - near, FLT_MIN),
                  FLT_MIN);
}

// The share of a query's results that came in the last round.
double share_changed(const QueryState& state, std::span<const Hit> before) {
  const std::span<const Hit> now = state.best.unordered();
  if (now.empty()) return 0;
  const Hit worst = *std::max_element(now.begin(), now.end());
  const auto kept = std::ranges::count_if(before, [&](const Hit& hit) { return !(worst < hit); });
  return static_cast<double>(now.size() - kept) / static_cast<double>(now.size());
}

// Scans the planned lists, and then doubles them for the queries that need more.
class Probing {
 public:
  Probing(const InvertedLists& lists, QueryStates queries, const SearchOptions& options,
          const RowFilter& filter, Workspace& work, Job& job)
      : lists_(lists),
        options_(options),
        filter_(filter, lists.rows),
        work_(work),
        job_(job),
        has_target_(queries.front()->rules.list_margin != 0),
        planned_(first_nprobe(list_count(), lists.rows, queries.front()->best.k(), options,
                              filter.count())) {
    // A linear search of codes trusts no floor, and scores each row as a narrow filter's does.
    filter_.narrow |= options.linear && lists.code_space != nullptr;
    work.unfinished.assign(queries.begin(), queries.end());
    work.was_upset.assign(queries.size(), false);
    for (QueryState* state : queries) state->reach = 0;
  }

  // A target's plan takes the allowed rows to be spread evenly. The nearest list shows whether they
  // are, unless they are too few, and then the outer half of the planned lists has to.
  void run() {
    if (!has_target_) {
      widen_from(1);
    } else if (filter_.rows.active() && (filter_.narrow || !filter_.rows.count())) {
      scan_up_to(0.5, Centroids::Ranking::exact);
      remember_hits();
      widen_from(1);
    } else {
      trust_the_plan();
    }
  }

 private:
  std::size_t list_count() const { return lists_.centroids.count(); }
  std::uint64_t allowed_rows() const {
    return std::min(lists_.rows, filter_.rows.count().value_or(lists_.rows));
  }

  bool is_short(const QueryState& state) const {
    const bool fills = (has_target_ || options_.width.index() == 0) && !options_.radius;
    return fills && state.best.size() < std::min<std::uint64_t>(options_.k, allowed_rows());
  }

  void trust_the_plan() {
    const float radius = work_.unfinished.front()->best.threshold();
    filter_.measures_share = filter_.rows.active();
    scan_up_to(1, Centroids::Ranking::rough);
    const double least_share = std::exchange(filter_.measures_share, false) ? filter_.share / 2 : 0;
    std::erase_if(work_.unfinished, [&](const QueryState* state) {
      return state->stats.width == list_count() ||
             (!is_short(*state) && state->first_list_share >= least_share);
    });
    remember_hits();
    // Rounds must agree on the order of the lists, so these start again.
    for (QueryState* state : work_.unfinished) {
      state->best.reset(state->best.k(), radius);
      state->stats.width = 0;
    }
    widen_from(2);
  }

  void widen_from(double scale) {
    for (; !work_.unfinished.empty(); scale *= 2) {
      scan_up_to(scale, Centroids::Ranking::exact);
      std::size_t left = 0;
      for (std::size_t i = 0; i < work_.unfinished.size(); ++i) {
        QueryState& state = *work_.unfinished[i];
        const double change = watches_changes() ? share_changed(state, work_.before[i]) : 0;
        const bool goes_on = is_short(state) || change > 1.0 / 12 || work_.was_upset[i];
        // After an upset, the query is likely far from the allowed rows, and its neighbours lie so
        // thinly over the lists that one quiet round proves little.
        work_.was_upset[left] = change > 0.25 && state.best.k() > 2;
        if (goes_on && state.stats.width < list_count()) work_.unfinished[left++] = &state;
      }
      work_.unfinished.resize(left);
      remember_hits();
    }
  }

  bool watches_changes() const { return has_target_ && filter_.rows.active(); }

  void remember_hits() {
    work_.before.resize(watches_changes() ? work_.unfinished.size() : 0);
    for (std::size_t i = 0; i < work_.before.size(); ++i) {
      const std::span<const Hit> hits = work_.unfinished[i]->best.unordered();
      work_.before[i].assign(hits.begin(), hits.end());
    }
  }

  std::size_t lists_for(double scale) const {
    return std::min(static_cast<std::size_t>(std::ceil(scale * static_cast<double>(planned_))),
                    list_count());
  }

  // Fills each query's row of probes with the lists that it has not been through yet.
  void choose_lists(QueryStates queries, double scale, Centroids::Ranking ranking,
                    std::size_t row_size) {
    const bool has_margin = has_target_ && lists_.centroids.is_euclidean();
    const auto vector_of = [&](std::size_t i) { return queries[i]->query.values.data(); };
    const auto own_scale = [&](std::size_t i) { return scale * queries[i]->widening(); };
    const auto choose = [&](std::size_t i, std::span<const Hit> nearest) {
      QueryState& state = *queries[i];
      if (has_margin && state.reach == 0) state.reach = flatness(nearest);
      const double widened = own_scale(i);
      const std::size_t most = lists_for(widened);
      nearest = nearest.first(std::min(most, nearest.size()));
      const std::size_t wanted =
          has_margin ? lists_within(state.rules.list_margin * widened, nearest) : nearest.size();
      if (wanted == nearest.size() && wanted < most) return;
      const std::size_t done = std::exchange(state.stats.width, wanted);
      std::ranges::transform(nearest.first(wanted).subspan(done), &work_.probes[i * row_size],
                             &Hit::position);
      work_.has_lists[i] = 1;
    };
    work_.probes.assign(queries.size() * row_size, kNoList);
    work_.has_lists.assign(queries.size(), 0);
    const bool may_widen = queries.front()->rules.most_widening() > 1;
    const std::size_t ranked = std::max(
        lists_for(scale), may_widen ? std::min(Remoteness::kListsRanked, list_count()) : 0);
    lists_.centroids.for_nearest(queries.size(), vector_of, ranked, ranking, choose, job_);
    if (std::ranges::count(work_.has_lists, 0) == 0) return;
    // A remote query may want more lists than were ranked.
    job_.for_ranges(queries.size(), 16, [&](std::size_t begin, std::size_t end, std::size_t) {
      Job alone(job_);
      for (std::size_t i = begin; i < end; ++i) {
        if (work_.has_lists[i] != 0) continue;
        lists_.centroids.for_nearest(
            1, [&](std::size_t) { return vector_of(i); }, lists_for(own_scale(i)), ranking,
            [&](std::size_t, std::span<const Hit> nearest) { choose(i, nearest); }, alone);
      }
    });
  }

  // Scans each query's lists from those that it has been through to `scale` times its plan.
  void scan_up_to(double scale, Centroids::Ranking ranking) {
    const QueryStates queries = work_.unfinished;
    const std::size_t row_size = lists_for(scale * queries.front()->rules.most_widening());
    const std::size_t together = ceil_div(kMostProbesAtOnce, row_size);
    for (std::size_t first = 0; first < queries.size(); first += together) {
      const QueryStates some = queries.subspan(first, std::min(together, queries.size() - first));
      choose_lists(some, scale, ranking, row_size);
      scan_lists(lists_.parts, some, work_.probes, filter_, job_);
    }
    for (QueryState* state : queries) {
      state->admit_doubted();
      state->stats.plan = options_.linear ? Plan::scan : Plan::lists;
    }
  }

  const InvertedLists& lists_;
  const SearchOptions& options_;
  ScanFilter filter_;
  Workspace& work_;
  Job& job_;
  bool has_target_;
  std::size_t planned_;
};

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
    Probing(lists, queries, options, filter, *work, job).run();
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
    Probing(lists, some, options, filter, *work, job).run();
    for (std::size_t i = 0; i < some.size(); ++i) some[i]->query = given[i];
  }
}

}  // namespace nearmost
