#include "nearmost/index.h"

#include <algorithm>

#include "arguments.h"
#include "base/arithmetic.h"
#include "boundary.h"
#include "index/option_reader.h"
#include "index/shard_folder.h"
#include "location.h"
#include "table_out.h"
#include "text.h"

using namespace nearmost;
using namespace nearmost::c;

struct nearmost_index : Index {};
struct nearmost_filter : Filter {};

namespace {

static_assert(NEARMOST_MOST_RESULTS == kMostResults);

// Calls body(queries) with them in the form that the index takes.
template <class Body>
auto with_queries(const Index& index, const nearmost_vectors* queries, const Body& body) {
  const auto rows = to_vectors(queries);
  if (const auto* sparse = std::get_if<SparseRows>(&rows)) return body(*sparse);
  const std::size_t dimension = index.dimension();
  if (dimension != 0 && queries->dimension != dimension) {
    reject("each query has {} values, but the index's dimension is {}", queries->dimension,
           dimension);
  }
  return body(std::get<Rows>(rows).values);
}

SearchOptions filtered(SearchOptions options, const nearmost_filter* filter) {
  if (filter != nullptr) options.filter = *filter;
  return options;
}

OpenOptions to_open_options(const OptionMap& given) {
  OptionReader reader(given);
  OpenOptions options{.memory_budget = reader.memory_budget(),
                      .max_buffer_size = reader.number("max_buffer_size", 0).value_or(0),
                      .direct_io = reader.flag("direct_io").value_or(false)};
  reader.reject_others("open");
  return options;
}

nearmost_stats from_stats(const SearchStats& stats) {
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): views of literals
  return {.plan = to_string(stats.plan).data(),
          .calibration = to_string(stats.calibration).data(),
          // NOLINTEND(bugprone-suspicious-stringview-data-usage)
          .width = stats.width,
          .rows_scanned = stats.rows_scanned,
          .rows_scored = stats.rows_scored,
          .bytes_read = stats.bytes_read,
          .read_requests = stats.read_requests,
          .read_rounds = stats.read_rounds};
}

void add_vectors(TableBuilder& table, Rows rows) {
  ColumnBuilder& column =
      table.column({.name = "vector", .type = Type::vector_fp32, .dimension = rows.dimension});
  for (std::size_t row = 0; row < rows.count(); ++row) {
    column.add(std::vector<float>(rows.row(row), rows.row(row + 1)));
  }
}

std::span<const std::byte> bytes_of(const void* bytes, std::size_t size) {
  return span_of(static_cast<const std::byte*>(bytes), size, "bytes");
}

}  // namespace

nearmost_status nearmost_library_info(nearmost_strings* info) {
  return produce(info, [] {
    return from_options({{"version", NEARMOST_VERSION},
                         {"simd_level", std::string(simd_level())},
                         {"default_threads", std::to_string(default_threads())}});
  });
}

nearmost_status nearmost_filter_of_ids(const int64_t* ids, size_t count, nearmost_filter** filter) {
  return produce(filter,
                 [&] { return new nearmost_filter{Filter::of_ids(span_of(ids, count, "ids"))}; });
}

nearmost_status nearmost_filter_of_roaring(const void* bytes, size_t size,
                                           nearmost_filter** filter) {
  return produce(filter,
                 [&] { return new nearmost_filter{Filter::of_roaring(bytes_of(bytes, size))}; });
}

nearmost_status nearmost_filter_of_predicate(bool (*allows)(void* user, int64_t id), void* user,
                                             nearmost_filter** filter) {
  return produce(filter, [&] {
    return new nearmost_filter{
        Filter::of_predicate(std::bind_front(required(allows, "allows"), user))};
  });
}

void nearmost_filter_free(nearmost_filter* filter) { delete filter; }

nearmost_status nearmost_index_build(const nearmost_vectors* vectors, const int64_t* ids,
                                     nearmost_strings options, const nearmost_context* context,
                                     nearmost_index** index) {
  return produce(index, [&] {
    const auto from_rows = [&](const auto& rows) {
      return build(rows, to_ids(ids, rows.count()), to_options(options), to_context(context));
    };
    return new nearmost_index{std::visit(from_rows, to_vectors(vectors))};
  });
}

nearmost_status nearmost_index_open(const char* location, nearmost_strings options,
                                    nearmost_index** index) {
  return produce(index, [&] {
    OptionMap given = to_options(options);
    const auto remote = take_remote_options(location, given);
    const OpenOptions own = to_open_options(given);
    const ShardFolder place(location, remote.value_or(RemoteOptions()));
    return new nearmost_index{
        operation("open", [&] { return Index(open_file_or_shards(place, own)); })};
  });
}

nearmost_status nearmost_index_open_memory(const void* bytes, size_t size, nearmost_strings options,
                                           nearmost_index** index) {
  return produce(index, [&] {
    return new nearmost_index{
        open(memory_reader(bytes_of(bytes, size)), to_open_options(to_options(options)))};
  });
}

nearmost_status nearmost_index_open_reader(const nearmost_reader* reader, nearmost_strings options,
                                           nearmost_index** index) {
  return guarded([&] {
    // It comes first, so that every failure releases it.
    const auto input = to_reader(reader);
    required(index, "index");
    *index = new nearmost_index{open(input, to_open_options(to_options(options)))};
  });
}

void nearmost_index_free(nearmost_index* index) { delete index; }

nearmost_status nearmost_index_info(const nearmost_index* index, nearmost_strings* info) {
  return produce(info, [&] {
    IndexInfo all = required(index, "index")->info();
    all.details["type"] = all.type;
    all.details["metric"] = to_string(all.metric);
    all.details["dimension"] = std::to_string(all.dimension);
    all.details["count"] = std::to_string(all.count);
    return from_options(all.details);
  });
}

nearmost_status nearmost_index_search(const nearmost_index* index, const nearmost_vectors* queries,
                                      int64_t k, nearmost_strings options,
                                      const nearmost_filter* filter,
                                      const nearmost_context* context, int64_t* ids,
                                      float* distances, nearmost_stats* stats) {
  return guarded([&] {
    with_queries(*required(index, "index"), queries, [&](const auto& rows) {
      // The core rejects a k out of range.
      const std::size_t size = k > 0 && k <= kMostResults ? checked_product(queries->count, k) : 0;
      std::vector<SearchStats> costs(stats == nullptr ? 0 : queries->count);
      index->search(rows, filtered(to_search_options(k, options), filter),
                    {span_of(ids, size, "ids"), span_of(distances, size, "distances"), costs},
                    to_context(context));
      std::ranges::transform(costs, stats, from_stats);
    });
  });
}

nearmost_status nearmost_index_search_groups(
    const nearmost_index* index, const nearmost_vectors* query, const int64_t* labels,
    size_t label_count, int64_t group_count, int64_t k_per_group, nearmost_strings options,
    const nearmost_filter* filter, const nearmost_context* context, nearmost_table** rows) {
  return produce(rows, [&] {
    const auto groups = with_queries(*required(index, "index"), query, [&](const auto& vector) {
      return index->search_groups(
          vector, {span_of(labels, label_count, "labels"), group_count, k_per_group},
          filtered(to_search_options(1, options), filter), to_context(context));
    });
    TableBuilder table;
    ColumnBuilder& label = table.column({.name = "label"});
    ColumnBuilder& id = table.column({.name = "id"});
    ColumnBuilder& distance = table.column({.name = "distance", .type = Type::float32});
    for (const Group& group : groups) {
      for (std::size_t i = 0; i < group.ids.size(); ++i) {
        label.add(group.label);
        id.add(group.ids[i]);
        distance.add(double{group.distances[i]});
      }
    }
    return table.finish();
  });
}

nearmost_status nearmost_index_add(nearmost_index* index, const nearmost_vectors* vectors,
                                   const int64_t* ids, const nearmost_context* context) {
  return guarded([&] {
    const auto add = [&](const auto& rows) {
      required(index, "index")->add(rows, to_ids(ids, rows.count()), to_context(context));
    };
    std::visit(add, to_vectors(vectors));
  });
}

nearmost_status nearmost_index_calibrate(nearmost_index* index, const nearmost_vectors* queries,
                                         const int64_t* truth, size_t truth_count,
                                         const nearmost_context* context) {
  return guarded([&] {
    with_queries(*required(index, "index"), queries, [&](const auto& rows) {
      index->calibrate(rows, span_of(truth, truth_count, "truth"), to_context(context));
    });
  });
}

nearmost_status nearmost_index_optimize_for_search(const nearmost_index* index,
                                                   const nearmost_context* context) {
  return guarded([&] { required(index, "index")->optimize_for_search(to_context(context)); });
}

nearmost_status nearmost_index_verify(const nearmost_index* index, const nearmost_context* context,
                                      bool* has_checksums) {
  return produce(has_checksums, [&] {
    return required(index, "index")->verify(to_context(context)) == Verified::checksums;
  });
}

nearmost_status nearmost_index_save(const nearmost_index* index, const char* location,
                                    nearmost_strings options, const nearmost_context* context) {
  return guarded([&] {
    required(index, "index");
    save_to(location, options, context,
            [&](auto& target, const Context& each) { index->save(target, each); });
  });
}

nearmost_status nearmost_index_write(const nearmost_index* index, const nearmost_sink* sink,
                                     const nearmost_context* context) {
  return guarded([&] {
    CallbackSink output(sink);
    required(index, "index")->save(output, to_context(context));
  });
}

nearmost_status nearmost_index_centroids(const nearmost_index* index, nearmost_table** centroids) {
  return produce(centroids, [&] {
    const std::vector<float> values = required(index, "index")->centroids();
    TableBuilder table;
    add_vectors(table, {values, index->dimension()});
    return table.finish();
  });
}

nearmost_status nearmost_index_read_list(const nearmost_index* index, size_t list,
                                         nearmost_table** rows) {
  return produce(rows, [&] {
    const ListContents contents = required(index, "index")->read_list(list);
    TableBuilder table;
    ColumnBuilder& ids = table.column({.name = "id"});
    for (const std::int64_t id : contents.ids) ids.add(id);
    add_vectors(table, {contents.vectors, index->dimension()});
    return table.finish();
  });
}

nearmost_status nearmost_estimate_size(nearmost_strings options, uint64_t count, uint64_t* bytes) {
  return produce(bytes, [&] { return estimate_size(to_options(options), count); });
}
