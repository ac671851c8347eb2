#include <algorithm>
#include <cfloat>

#include "arguments.h"
#include "boundary.h"
#include "collection.h"
#include "index/option_reader.h"
#include "table_in.h"
#include "table_out.h"
#include "text.h"

using namespace nearmost;
using namespace nearmost::c;

struct nearmost_cursor {
  Scan next;
};

namespace {

struct Selection {
  explicit Selection(const nearmost_selection* given) {
    if (given == nullptr) return;
    where = to_where(given->filter, given->params);
    if (given->output_fields != nullptr) projection.output_fields = to_list(given->output_fields);
    projection.include_vectors = given->include_vectors;
  }

  Where where;
  Projection projection;
};

Search to_search(const nearmost_query& query) {
  Search search{.field = query.field == nullptr ? "" : query.field,
                .options = to_search_options(query.k, query.options)};
  if (query.vectors != nullptr && query.keys != nullptr) reject("give vectors or keys, not both");
  if (query.keys != nullptr) search.target = StoredKeys{to_keys(query.keys)};
  if (query.vectors != nullptr) {
    std::visit([&](const auto& rows) { search.target = rows; }, to_vectors(query.vectors));
  }
  return search;
}

Branch to_branch(const nearmost_query& query) {
  Branch branch{to_search(query)};
  branch.search.options.k = SearchOptions{}.k;
  if (query.k != 0) branch.num_candidates = query.k;
  return branch;
}

Fusion to_fusion(std::int64_t k, std::span<const double> weights, nearmost_strings options) {
  Fusion fusion{.k = k};
  OptionReader reader(to_options(options));
  if (const auto constant = reader.real("rank_constant", -DBL_MAX, DBL_MAX)) {
    if (!weights.empty()) reject("give weights or rank_constant, not both");
    fusion.method = ReciprocalRank{*constant};
  }
  reader.reject_others("multi_query");
  if (!weights.empty()) fusion.method = Weighted{{weights.begin(), weights.end()}};
  return fusion;
}

nearmost_table* from_records(const Records& records) {
  TableBuilder table;
  table.add(records);
  return table.finish();
}

// The groups' matches one after another, with each group's value in the column `label`.
nearmost_table* from_groups(std::span<const MatchGroup> groups, Field label) {
  TableBuilder table;
  for (const MatchGroup& group : groups) table.add(group.matches);
  ColumnBuilder& distances = table.column({.name = "$distance", .type = Type::float32});
  ColumnBuilder& labels = table.column(std::move(label));
  for (const auto& [value, matches] : groups) {
    for (std::size_t i = 0; i < matches.size(); ++i) {
      distances.add(double{matches.distances.at(i)});
      labels.add(value);
    }
  }
  return table.finish();
}

Type type_of(const Schema& schema, std::string_view name) {
  const auto field = std::ranges::find(schema.fields, name, &Field::name);
  return field == schema.fields.end() ? schema.key : field->type;
}

}  // namespace

nearmost_status nearmost_collection_fetch(const nearmost_collection* collection,
                                          const nearmost_table* keys,
                                          const nearmost_selection* selection,
                                          nearmost_table** documents) {
  return produce(documents, [&] {
    const auto [where, projection] = Selection(selection);
    if (!where.text.empty()) reject("fetch takes no filter");
    return from_records(required(collection, "collection")->fetch(to_keys(keys), projection));
  });
}

nearmost_status nearmost_collection_query(const nearmost_collection* collection,
                                          const nearmost_query* query,
                                          const nearmost_selection* selection,
                                          const nearmost_context* context, nearmost_table** hits) {
  return produce(hits, [&] {
    const auto [where, projection] = Selection(selection);
    const Search search = to_search(*required(query, "query"));
    std::vector<MatchGroup> by_query;
    for (Matches& matches : required(collection, "collection")
                                ->query(search, where, projection, to_context(context))) {
      by_query.push_back({static_cast<std::int64_t>(by_query.size()), std::move(matches)});
    }
    return from_groups(by_query, {.name = "$query"});
  });
}

nearmost_status nearmost_collection_group_by_query(const nearmost_collection* collection,
                                                   const nearmost_query* query,
                                                   const char* group_by_field, int64_t group_count,
                                                   const nearmost_selection* selection,
                                                   const nearmost_context* context,
                                                   nearmost_table** hits) {
  return produce(hits, [&] {
    const auto [where, projection] = Selection(selection);
    const Search search = to_search(*required(query, "query"));
    const GroupBy group_by{required(group_by_field, "group_by_field"), group_count, query->k};
    const auto groups =
        required(collection, "collection")
            ->group_by_query(search, group_by, where, projection, to_context(context));
    return from_groups(groups,
                       {.name = "$group", .type = type_of(collection->schema(), group_by.field)});
  });
}

nearmost_status nearmost_collection_multi_query(
    const nearmost_collection* collection, const nearmost_query* branches, size_t branch_count,
    int64_t k, const double* weights, nearmost_strings options, const nearmost_selection* selection,
    const nearmost_context* context, nearmost_table** hits) {
  return produce(hits, [&] {
    const auto [where, projection] = Selection(selection);
    std::vector<Branch> searches;
    std::ranges::transform(span_of(branches, branch_count, "branches"),
                           std::back_inserter(searches), to_branch);
    const Fusion fusion = to_fusion(k, {weights, weights == nullptr ? 0 : branch_count}, options);
    const Fused fused = required(collection, "collection")
                            ->multi_query(searches, fusion, where, projection, to_context(context));
    TableBuilder table;
    table.add(fused);
    ColumnBuilder& scores = table.column({.name = "$score", .type = Type::float64});
    for (const double score : fused.scores) scores.add(score);
    return table.finish();
  });
}

nearmost_status nearmost_collection_scan(const nearmost_collection* collection,
                                         const nearmost_selection* selection,
                                         nearmost_cursor** cursor) {
  return produce(cursor, [&] {
    const auto [where, projection] = Selection(selection);
    return new nearmost_cursor{required(collection, "collection")->scan(where, projection)};
  });
}

nearmost_status nearmost_cursor_next(nearmost_cursor* cursor, size_t most,
                                     nearmost_table** documents) {
  return produce(documents, [&] { return from_records(required(cursor, "cursor")->next(most)); });
}

void nearmost_cursor_free(nearmost_cursor* cursor) { delete cursor; }
