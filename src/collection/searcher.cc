#include "collection/searcher.h"

#include <algorithm>
#include <array>

#include "base/job.h"
#include "base/scratch.h"
#include "filter/scalars.h"
#include "sparse/rows.h"

namespace nearmost {
namespace {

constexpr std::size_t kRowsBetweenChecks = 16384;

// Scanning this many unindexed rows costs about as much as searching an index.
std::size_t rows_worth_indexing(const Field& field) {
  return std::clamp<std::size_t>((32 << 10) / std::max<std::size_t>(field.dimension, 1), 32, 512);
}

struct IndexResults {
  std::vector<std::int64_t> ids;
  std::vector<float> distances;
  std::vector<SearchStats> stats;

  ResultSpans spans(std::size_t queries, std::size_t k) {
    return {{at_least(ids, queries * k), queries * k},
            {at_least(distances, queries * k), queries * k},
            {at_least(stats, queries), queries}};
  }
};

struct Bests : std::vector<TopK> {};

std::size_t vector_column(const Layout& layout, const Search& search) {
  if (search.field.empty()) reject("a search needs the name of a vector field");
  const std::size_t column = layout.column_of(search.field);
  if (!layout[column].is_vector()) reject("'{}' is not a vector field", search.field);
  if (search.options.filter.get() != nullptr) {
    reject("a collection takes its filter as text, not as a set of ids");
  }
  return column;
}

Vectors stored_vectors(const Reader& reader, std::size_t column, const StoredKeys& stored) {
  Vectors vectors;
  Value vector;
  for (const Value& key : stored.keys) {
    const std::optional<Place> place = reader.find(key);
    if (!place) fail(ErrorCode::not_found, "there is no document with key {}", describe(key));
    const Cells& cells = reader.state().table_at(*place)[column];
    if (cells.is_null(row_at(*place))) {
      reject("field '{}' of key {} is NULL", reader.layout()[column].name, describe(key));
    }
    reader.layout().format(column).decode(cells[row_at(*place)], vector);
    vectors.add(vector);
  }
  return vectors;
}

Vectors sorted_queries(const SparseRows& given) {
  const Context context{.threads = 1};
  Job job(context);
  SparseBuffer storage;
  const SparseRows rows = check_and_sort(given, "query row", storage, job);
  const auto [coordinates, values] = entries_of(rows);
  Vectors vectors{.count = rows.count(),
                  .values = {values.begin(), values.end()},
                  .coordinates = {coordinates.begin(), coordinates.end()}};
  for (std::size_t row = 1; row <= rows.count(); ++row) {
    vectors.offsets.push_back(rows.offsets[row] - rows.offsets[0]);
  }
  return vectors;
}

Vectors queries_of(const Reader& reader, std::size_t column, const Search& search) {
  const Field& field = reader.layout()[column];
  if (const auto* stored = std::get_if<StoredKeys>(&search.target)) {
    return stored_vectors(reader, column, *stored);
  }
  const auto* one = std::get_if<std::span<const float>>(&search.target);
  const auto* many = std::get_if<Rows>(&search.target);
  if ((one != nullptr || many != nullptr) && field.is_dense()) {
    const Rows rows = one != nullptr ? Rows{*one, one->size()} : *many;
    if (rows.dimension != field.dimension) {
      reject("each query has {} values, but the dimension of field '{}' is {}", rows.dimension,
             field.name, field.dimension);
    }
    return {.count = rows.count(), .borrowed = rows.values, .offsets = {}};
  }
  const auto* sparse = std::get_if<SparseRows>(&search.target);
  if (sparse == nullptr || !field.is_sparse()) {
    reject("a search of field '{}' needs a {} vector or a key", field.name,
           field.is_dense() ? "dense" : "sparse");
  }
  return sorted_queries(*sparse);
}

Matches listing(Reader& reader, const SearchOptions& options) {
  check_count("k", options.k);
  if (options.width.index() != 0 || options.filter.get() != nullptr || options.radius ||
      options.linear || options.refine || options.scale_factor ||
      options.max_initial_filter_expansion_factor || options.prefetch_offset ||
      options.prefetch_lines) {
    reject("without a field there is no search, so the only option is k");
  }
  Matches matches{reader.records(reader.places_from(0, options.k))};
  matches.distances.resize(matches.size());
  matches.filter = reader.filter_stats();
  return matches;
}

}  // namespace

void check_count(std::string_view name, std::int64_t count) {
  if (count < 1 || count > kMostResults) {
    reject("{} must be from 1 to {}, not {}", name, kMostResults, count);
  }
}

Searcher::Searcher(Reader& reader, const Search& search, const Context& context)
    : reader_(reader),
      context_(context),
      column_(vector_column(reader.layout(), search)),
      field_(*reader.layout().vectors(column_)),
      queries_(queries_of(reader, column_, search)),
      options_(search.options) {}

SearchOptions Searcher::options_for(std::size_t position, const Selection& selection) const {
  SearchOptions options = options_;
  // A growing index may hold rows that are newer than this state.
  if (selection.count != segment(position).rows() ||
      !segment(position).indexes[column_]->is_whole) {
    options.filter = selection.filter;
  }
  return options;
}

bool Searcher::try_index(IndexSlot& slot, FunctionRef<void()> step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::data_loss) throw;
    slot.is_damaged = true;
    reader_.ask_for_upkeep();
    return false;
  }
}

std::size_t Searcher::search_index(std::size_t position, std::span<TopK> best,
                                   std::span<Matches> results) {
  IndexSlot& slot = *segment(position).indexes[column_];
  const std::size_t covered = std::min(slot.usable_rows(), segment(position).rows());
  if (covered == 0) return 0;
  Scratch<IndexResults> found;
  if (queries_.count > 1) found.discard_after_use();
  const auto k = static_cast<std::size_t>(options_.k);
  const ResultSpans out = found->spans(queries_.count, k);
  const SearchOptions options = options_for(position, reader_.selection(position));
  if (!try_index(slot, [&] { field_.search(*slot.vectors, queries_, options, out, context_); })) {
    return 0;
  }
  for (std::size_t query = 0; query < queries_.count; ++query) {
    for (std::size_t i = query * k; i < (query + 1) * k && out.ids[i] != kNoId; ++i) {
      const auto row = static_cast<std::size_t>(out.ids[i]);
      // The scan will find those that the index took in a moment ago.
      if (row < covered) best[query].offer({out.distances[i], 0, place_of(position, row)});
    }
    results[query].searches.push_back(out.stats[query]);
  }
  return covered;
}

SearchStats Searcher::scan(std::size_t position, const Bits& rows, std::size_t first,
                           std::size_t query, TopK& best, Job& job) const {
  constexpr std::size_t kGroup = VectorField::kMostScoredAtOnce;
  const Cells& column = (*segment(position).table)[column_];
  std::array<std::string_view, kGroup> cells;
  std::array<std::uint32_t, kGroup> numbers;
  std::array<float, kGroup> distances;
  std::size_t waiting = 0;
  SearchStats stats;
  const auto score_waiting = [&] {
    field_.score(queries_, query, std::span(cells).first(waiting), distances.data());
    for (std::size_t i = 0; i < waiting; ++i) {
      best.offer({distances[i], numbers[i], place_of(position, numbers[i])});
    }
    stats.rows_scanned = stats.rows_scored += std::exchange(waiting, 0);
    if (stats.rows_scanned % kRowsBetweenChecks == 0) job.check();
  };
  rows.visit_from(first, [&](std::size_t row) {
    if (column.is_null(row)) return true;
    numbers[waiting] = row;
    cells[waiting++] = column[row];
    if (waiting == kGroup) score_waiting();
    return true;
  });
  if (waiting != 0) score_waiting();
  return stats;
}

std::vector<Matches> Searcher::nearest(std::int64_t k) {
  check_count("k", options_.k = k);
  Scratch<Bests> bests;
  if (queries_.count > 1) bests.discard_after_use();
  const std::span best(at_least<TopK>(*bests, queries_.count), queries_.count);
  for (TopK& one : best) one.reset(k, options_.radius.value_or(kInfinity));
  std::vector<Matches> results(queries_.count);

  // An index checks the query and the options as it searches. Failing one, the prototype does.
  bool is_checked = false;
  const auto check = [&] {
    if (std::exchange(is_checked, true)) return;
    IndexResults unused;
    field_.search(field_.prototype(), queries_, options_, unused.spans(queries_.count, k),
                  context_);
  };
  Job job(context_);
  for (std::size_t position = 0; position < reader_.state().segments.size(); ++position) {
    const Segment& current = segment(position);
    if ((*current.table)[column_].values() == 0) continue;
    const Selection& selection = reader_.selection(position);
    if (selection.count == 0) continue;
    const std::size_t covered = search_index(position, best, results);
    is_checked = is_checked || covered != 0;
    if (covered == current.rows()) continue;
    check();
    if (current.rows() - covered >= rows_worth_indexing(reader_.layout()[column_]) &&
        !current.indexes[column_]->is_wanted.exchange(true)) {
      reader_.ask_for_upkeep();
    }
    job.for_each(queries_.count, [&](std::size_t query, std::size_t) {
      SearchStats stats = scan(position, selection.rows, covered, query, best[query], job);
      if (selection.count != current.live_count()) stats.plan = Plan::filtered_scan;
      results[query].searches.push_back(stats);
    });
  }
  check();
  for (std::size_t query = 0; query < queries_.count; ++query) {
    std::vector<SearchStats> searches = std::move(results[query].searches);
    results[query] = matches_of(best[query].sort());
    results[query].searches = std::move(searches);
  }
  return results;
}

Matches Searcher::matches_of(std::span<const Hit> hits) const {
  std::vector<Place> places(hits.size());
  std::ranges::transform(hits, places.begin(), &Hit::id);
  Matches matches{reader_.records(std::move(places))};
  matches.distances.resize(hits.size());
  std::ranges::transform(hits, matches.distances.begin(), &Hit::distance);
  matches.filter = reader_.filter_stats();
  return matches;
}

std::vector<Matches> run_query(Reader& reader, const Search& search, const Context& context) {
  if (search.field.empty() && search.target.index() == 0) return {listing(reader, search.options)};
  return Searcher(reader, search, context).nearest(search.options.k);
}

}  // namespace nearmost
