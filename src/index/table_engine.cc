#include "index/table_engine.h"

#include <algorithm>

#include "base/scratch.h"
#include "index/flat_engine.h"
#include "index/table_recipe.h"
#include "io/read_scope.h"
#include "scan/list_scan.h"
#include "sparse/rows.h"
#include "store/refine.h"
#include "store/row_loader.h"
#include "store/table_source.h"

namespace nearmost {
namespace {

struct Stages {
  std::vector<float> encoded;
  std::vector<Query> unencoded;
};

struct ListZero : std::vector<std::uint32_t> {};

PartLoader loader_of(const RowTable& table, const StoredRows& rows, const TableHome& home) {
  const auto input = home.container ? home.container->input() : nullptr;
  const std::uint64_t tag = &rows == &table.originals() ? 0 : 1;
  if (rows.loader) rows.loader->keep_in(home.cache, tag);
  return {std::make_shared<TableSource>(rows, table.ids(), input), home.cache, tag};
}

// A graph walk reads as it goes, so only a scope around each query can count and stop its reads.
void search_one_by_one(QueryStates queries, Job& job, FunctionRef<void(QueryStates, Job&)> search) {
  job.for_each(queries.size(), [&](std::size_t i, std::size_t) {
    Job own(job);
    ReadScope scope(own);
    search(queries.subspan(i, 1), own);
    const ReadShare all{&queries[i]->stats, 1};
    share_out(scope.take_cost(), {&all, 1});
  });
}

}  // namespace

RowTable open_table(const Container& container, FunctionRef<void(OptionReader&)> read_own) {
  RowFormat format;
  try {
    OptionReader options(container.properties());
    format = read_row_format(options);
    read_own(options);
  } catch (const Error& error) {
    container.input()->damaged("{}", error.what());
  }
  return {format, container};
}

TableEngine::TableEngine(std::string_view type, RowTable table, TableHome home)
    : table_(std::move(table)),
      home_(std::move(home)),
      originals_(loader_of(table_, table_.originals(), home_)),
      representation_(loader_of(table_, table_.representation(), home_)) {
  const RowFormat& format = table_.format();
  info_ = {std::string(type), format.metric, format.dimension, table_.size(), describe(format)};
}

Fidelity TableEngine::fidelity() const {
  return table_.quantizer() == nullptr ? Fidelity::exact : Fidelity::refinable;
}

std::shared_ptr<const Engine> TableEngine::exact_twin() const {
  return flat_over(table_, home_.container);
}

void TableEngine::stand_ins(std::span<const std::uint32_t> positions, SparseBuffer& queries,
                            Job& job) const {
  queries.values.resize(positions.size() * info_.dimension);
  table_.originals().decode(positions, queries.values.data(), job);
}

float TableEngine::query_limit(const SearchOptions& options) const {
  return options.linear && options.refine ? kInfinity : table_.format().quantize_limit();
}

std::size_t TableEngine::candidates_to_refine(std::size_t k, const SearchOptions& options) const {
  return scaled_candidates(k, options);
}

void TableEngine::search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                         Job& job) const {
  const Quantizer* quantizer = table_.quantizer();
  if (options.linear && (options.refine || quantizer == nullptr)) {
    scan(originals_, queries, filter, job);
    return;
  }
  const auto search_structure = [&] {
    if (table_.representation().needs_loader() && search_kind().walks_graph) {
      search_one_by_one(queries, job,
                        [&](QueryStates one, Job& own) { first_stage(one, options, filter, own); });
    } else {
      first_stage(queries, options, filter, job);
    }
  };
  if (quantizer == nullptr) {
    search_structure();
    return;
  }

  Scratch<Stages> stages;
  if (queries.size() > 1) stages.discard_after_use();
  const std::size_t dimension = info_.dimension;
  const std::size_t k = queries.front()->best.k();
  float* encoded = at_least(stages->encoded, queries.size() * dimension);
  Query* unencoded = at_least(stages->unencoded, queries.size());
  job.for_ranges(queries.size(), 64, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      unencoded[i] = queries[i]->query;
      std::ranges::copy(unencoded[i].values, encoded + i * dimension);
      quantizer->round_trip(encoded + i * dimension);
      queries[i]->query = Query({encoded + i * dimension, dimension});
      if (options.refine) queries[i]->best.reset(candidates_to_refine(k, options));
    }
  });
  if (options.linear) {
    scan(queries, filter, job);
  } else {
    search_structure();
  }
  if (!options.refine) return;
  for (std::size_t i = 0; i < queries.size(); ++i) queries[i]->query = unencoded[i];
  refine(queries, k, options, job);
}

void TableEngine::refine(QueryStates queries, std::size_t k, const SearchOptions& options,
                         Job& job) const {
  refine_candidates(table_.originals(), queries, k, options.radius.value_or(kInfinity), job);
}

void TableEngine::scan(QueryStates queries, const RowFilter& filter, Job& job) const {
  scan(representation_, queries, filter, job);
}

void TableEngine::scan(const PartLoader& rows, QueryStates queries, const RowFilter& filter,
                       Job& job) const {
  const Scratch<ListZero> lists;
  lists->assign(queries.size(), 0);
  const ScanFilter scan_filter(filter, table_.size());
  scan_lists(rows, queries, *lists, scan_filter, job);
  for (QueryState* state : queries) {
    state->stats.plan = scan_filter.narrow ? Plan::filtered_scan : Plan::scan;
  }
}

GroupFill TableEngine::group_fill(const SearchOptions& options) const {
  if (!options.linear) {
    fail(ErrorCode::not_supported, "this {} search cannot be grouped: set linear", info_.type);
  }
  return GroupFill::every_group;
}

RowTable TableEngine::table_with(Rows rows, Ids ids, Job& job) const {
  table_.format().check_rows(rows, job);
  return table_.with_rows(rows, ids, job);
}

Verified TableEngine::verify(Job& job) const {
  if (home_.container) home_.container->verify(job);
  return Verified::checksums;
}

void TableEngine::write(Sink& sink, const OptionMap& notes, Job& job) const {
  ContainerContents contents{.properties = info_.details, .columns = {}};
  contents.properties.insert(notes.begin(), notes.end());
  contents.properties["type"] = info_.type;
  contents.properties["metric"] = to_string(info_.metric);
  contents.set("dimension", info_.dimension);
  save_structure(contents, job);
  table_.save(contents);
  write_container(contents, sink, job);
}

}  // namespace nearmost
