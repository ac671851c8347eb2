#include "index/search.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scratch.h"
#include "sparse/rows.h"
#include "store/row_format.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostQueriesAtOnce = 4096;
constexpr std::size_t kMostResultsAtOnce = std::size_t{1} << 22;
// The states of a small batch are kept for the next, since making them costs as much as a short
// scan.
constexpr std::size_t kMostResultsToKeep = 4096;

void check_range(std::string_view name, std::optional<std::int64_t> value, std::int64_t least,
                 std::int64_t most = INT64_MAX) {
  if (!value || (*value >= least && *value <= most)) return;
  if (most == INT64_MAX) reject("{} must be at least {}, not {}", name, least, *value);
  reject("{} must be from {} to {}, not {}", name, least, most, *value);
}

void check_kind(const Engine& engine, const SearchOptions& options) {
  struct Option {
    std::string_view name;
    bool is_valid;
    bool is_given;
  };
  const SearchKind kind = engine.search_kind();
  const std::array all = {
      Option{"nprobe", kind.probes_lists, std::holds_alternative<Nprobe>(options.width)},
      Option{"max_initial_filter_expansion_factor", kind.probes_lists,
             options.max_initial_filter_expansion_factor.has_value()},
      Option{"ef", kind.walks_graph, std::holds_alternative<Ef>(options.width)},
      Option{"prefetch_offset", kind.walks_graph, options.prefetch_offset.has_value()},
      Option{"prefetch_lines", kind.walks_graph, options.prefetch_lines.has_value()},
      Option{"list_size", kind.reads_sectors, std::holds_alternative<ListSize>(options.width)},
      Option{"scale_factor", kind.scales, options.scale_factor.has_value()}};
  for (const Option& option : all) {
    if (option.is_valid || !option.is_given) continue;
    std::string valid = "k, recall, filter, radius, linear, refine";
    for (const Option& other : all) {
      if (other.is_valid) valid.append(", ").append(other.name);
    }
    reject("'{}' is not a search option of {}, whose options are {}", option.name,
           engine.info().type, valid);
  }
}

// Checked queries of either kind. search() answers those from `first` on, into started states.
class DenseQueries {
 public:
  DenseQueries(const Engine& engine, std::span<const float> values, const SearchOptions& options,
               Job& job)
      : engine_(engine), rows_{values, engine.info().dimension} {
    if (engine.is_sparse()) engine.reject_other_kind();
    check_search_options(engine, options);
    check_values(rows_, rows_.dimension, "query row", job, engine.query_limit(options));
  }

  std::size_t count() const { return rows_.count(); }
  void search(std::size_t first, QueryStates states, const SearchOptions& options,
              const RowFilter& filter, Job& job) const {
    for (QueryState* state : states) state->query = Query(rows_.slice(first++, 1).values);
    engine_.search(states, options, filter, job);
  }

 private:
  const Engine& engine_;
  Rows rows_;
};

class SparseQueries {
 public:
  SparseQueries(const Engine& engine, const SparseRows& rows, const SearchOptions& options,
                Job& job)
      : engine_(engine) {
    if (!engine.is_sparse()) engine.reject_other_kind();
    check_search_options(engine, options);
    if (rows.count() > 1) storage_.discard_after_use();
    rows_ = check_and_sort(rows, "query row", *storage_, job, engine.query_limit(options));
  }

  const SparseRows& rows() const { return rows_; }
  std::size_t count() const { return rows_.count(); }
  void search(std::size_t first, QueryStates states, const SearchOptions& options,
              const RowFilter& filter, Job& job) const {
    engine_.search_sparse(rows_.slice(first, states.size()), states, options, filter, job);
  }

 private:
  const Engine& engine_;
  Scratch<SparseBuffer> storage_;
  SparseRows rows_;
};

void write_results(QueryState& state, std::size_t query, std::size_t k, const ResultSpans& out) {
  const std::span<const Hit> hits = state.best.sort();
  for (std::size_t i = 0; i < k; ++i) {
    out.ids[query * k + i] = i < hits.size() ? hits[i].id : kNoId;
    out.distances[query * k + i] = i < hits.size() ? hits[i].distance : kNoDistance;
  }
  if (!out.stats.empty()) out.stats[query] = state.stats;
}

template <class Queries>
void search_batches(const Queries& queries, const SearchOptions& options, const ResultSpans& out,
                    Job& job) {
  const std::size_t count = queries.count();
  const auto k = static_cast<std::size_t>(options.k);
  if (out.ids.size() != count * k || out.distances.size() != count * k ||
      (!out.stats.empty() && out.stats.size() != count)) {
    reject("{} queries with k = {} need {} ids and distances, and {} or no statistics", count, k,
           count * k, count);
  }
  Scratch<QueryBatch> batch;
  if (count > 1 && count * std::max<std::size_t>(k, 16) > kMostResultsToKeep)
    batch.discard_after_use();
  job.begin("searching", count);
  const std::size_t together = std::min(kMostQueriesAtOnce, kMostResultsAtOnce / k);
  for (std::size_t first = 0; first < count; first += together) {
    const QueryStates states = batch->resize(std::min(together, count - first));
    for (QueryState* state : states) state->start({}, k, options.radius.value_or(kInfinity));
    queries.search(first, states, options, {.ids = options.filter.get()}, job);
    job.for_ranges(states.size(), ceil_div(2048, k),
                   [&](std::size_t begin, std::size_t end, std::size_t) {
                     for (std::size_t i = begin; i < end; ++i)
                       write_results(*states[i], first + i, k, out);
                   });
    job.advance(states.size());
  }
}

template <class Queries>
std::vector<Group> search_groups(const Engine& engine, const Queries& query,
                                 const GroupOptions& groups, const SearchOptions& options,
                                 Job& job) {
  if (query.count() != 1) reject("it takes one query");
  check_range("group_count", groups.group_count, 1, kMostResults);
  check_range("k_per_group", groups.k_per_group, 1, kMostResults);
  const GroupFill fill = engine.group_fill(options);
  if (groups.labels.size() != engine.info().count) {
    reject("there are {} labels, but the index has {} rows", groups.labels.size(),
           engine.info().count);
  }
  SearchOptions each_round = options;
  // A scan that looks at every row may as well look at its original.
  if (!engine.search_kind().probes_lists) each_round.linear = fill == GroupFill::every_group;
  return collect_groups(groups, fill, [&](std::size_t k, const PositionTest& wanted) {
    QueryBatch batch;
    const QueryStates states = batch.resize(1);
    states[0]->start({}, k, options.radius.value_or(kInfinity));
    each_round.k = static_cast<std::int64_t>(k);
    query.search(0, states, each_round, {options.filter.get(), &wanted}, job);
    const std::span<const Hit> hits = states[0]->best.sort();
    return std::vector<Hit>(hits.begin(), hits.end());
  });
}

}  // namespace

std::string_view to_string(Plan plan) {
  static constexpr std::array kNames = {"scan", "lists", "graph", "filtered_scan"};
  return kNames.at(static_cast<std::size_t>(plan));
}

std::string_view to_string(CalibratedOn source) {
  static constexpr std::array kNames = {"nothing", "rows", "queries"};
  return kNames.at(static_cast<std::size_t>(source));
}

void check_search_options(const Engine& engine, const SearchOptions& options) {
  check_range("k", options.k, 1, kMostResults);
  check_kind(engine, options);
  if (const auto* nprobe = std::get_if<Nprobe>(&options.width)) {
    check_range("nprobe", nprobe->lists, 1);
    if (options.max_initial_filter_expansion_factor) {
      reject("max_initial_filter_expansion_factor applies only when nprobe is unset");
    }
  }
  if (const auto* ef = std::get_if<Ef>(&options.width))
    check_range("ef", ef->candidates, 1, kMostResults);
  if (const auto* list = std::get_if<ListSize>(&options.width))
    check_range("list_size", list->candidates, 1, kMostResults);
  if (const auto* recall = std::get_if<Recall>(&options.width)) {
    if (!(recall->target > 0 && recall->target <= 1)) {
      reject("recall must be above 0 and at most 1, not {}", recall->target);
    }
    if (options.linear || options.scale_factor || options.max_initial_filter_expansion_factor) {
      reject(
          "recall chooses how to search, so it cannot go with linear, scale_factor or "
          "max_initial_filter_expansion_factor");
    }
  }
  check_range("max_initial_filter_expansion_factor", options.max_initial_filter_expansion_factor,
              1);
  check_range("prefetch_offset", options.prefetch_offset, 0);
  check_range("prefetch_lines", options.prefetch_lines, 0);
  const double scale = options.scale_factor.value_or(1);
  if (!std::isfinite(scale) || scale <= 0)
    reject("scale_factor must be finite and above 0, not {}", scale);
  const float radius = options.radius.value_or(0);
  if (!std::isfinite(radius)) reject("radius must be finite, not {}", radius);
  if (radius < 0 && engine.info().metric != Metric::inner_product) {
    reject("radius is {}, but only inner_product has negative distances", radius);
  }
}

SparseBuffer checked_copy(const Engine& engine, std::span<const float> queries, Job& job) {
  const DenseQueries checked(engine, queries, {}, job);
  return {.offsets = {}, .coordinates = {}, .values = {queries.begin(), queries.end()}};
}

SparseBuffer checked_copy(const Engine& engine, const SparseRows& queries, Job& job) {
  const SparseQueries sorted(engine, queries, {}, job);
  SparseBuffer copy{.offsets = {0}, .coordinates = {}, .values = {}};
  for (std::size_t row = 0; row < sorted.count(); ++row) copy.append(row_of(sorted.rows(), row));
  return copy;
}

void run_search(const Engine& engine, std::span<const float> queries, const SearchOptions& options,
                const ResultSpans& out, Job& job) {
  search_batches(DenseQueries(engine, queries, options, job), options, out, job);
}

void run_search(const Engine& engine, const SparseRows& queries, const SearchOptions& options,
                const ResultSpans& out, Job& job) {
  search_batches(SparseQueries(engine, queries, options, job), options, out, job);
}

std::vector<Group> run_group_search(const Engine& engine, std::span<const float> query,
                                    const GroupOptions& groups, const SearchOptions& options,
                                    Job& job) {
  return search_groups(engine, DenseQueries(engine, query, options, job), groups, options, job);
}

std::vector<Group> run_group_search(const Engine& engine, const SparseRows& query,
                                    const GroupOptions& groups, const SearchOptions& options,
                                    Job& job) {
  return search_groups(engine, SparseQueries(engine, query, options, job), groups, options, job);
}

}  // namespace nearmost
