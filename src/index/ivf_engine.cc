#include "index/ivf_engine.h"

#include <algorithm>
#include <array>

#include "ivf/probe.h"
#include "ivf/table_lists.h"
#include "store/gather.h"

namespace nearmost {
namespace {

// The table's own scans take the tags below this.
constexpr std::uint64_t kListsTag = 2;

std::shared_ptr<const Input> input_of(const TableHome& home) {
  return home.container ? home.container->input() : nullptr;
}

std::shared_ptr<const Part> plain_part(const Scorer& scorer, RowRun run) {
  run.scorer = scorer;
  return std::make_shared<RowPart>(std::move(run));
}

}  // namespace

IvfEngine::Contents IvfEngine::grouped(const Design& design, const RowTable& table,
                                       std::span<const std::uint32_t> lists, Job& job) {
  const Buckets by_list(lists, design.model.centroids().count());
  Contents contents{
      table.reordered(by_list.all(), design.options.memory_budget, job), ListLayout(by_list), {}};
  if (const auto& rabitq = design.model.rabitq()) {
    std::vector<std::uint32_t> list_of_slot(lists.size());
    std::ranges::transform(by_list.all(), list_of_slot.begin(),
                           [&](std::uint32_t position) { return lists[position]; });
    contents.rabitq_codes = {design.model.encode(contents.table, list_of_slot, job),
                             rabitq->format().row_bytes()};
  }
  return contents;
}

IvfEngine::IvfEngine(std::shared_ptr<const Design> design, Contents contents, TableHome shared)
    : TableEngine(design->model.rabitq() ? "ivf_rabitq" : "ivf", std::move(contents.table),
                  std::move(shared)),
      design_(std::move(design)),
      layout_(std::make_shared<ListLayout>(std::move(contents.layout))),
      rabitq_codes_(std::move(contents.rabitq_codes)),
      lists_(list_source(), home().cache, kListsTag),
      allowed_(table().ids()) {
  if (is_rabitq()) {
    info_.details.clear();
  } else {
    info_.details["quantize"] = to_string(table().format().quantize.value_or(Encoding::fp32));
  }
  info_.details.insert(design_->details.begin(), design_->details.end());
}

std::shared_ptr<const ListSource> IvfEngine::list_source() const {
  const StoredRows& stored = table().representation();
  const auto make_part = [design = design_, scorer = stored.scorer](
                             std::size_t list, RowRun run) -> std::shared_ptr<const Part> {
    if (design->model.rabitq()) return design->model.part_of(list, run);
    return plain_part(scorer, std::move(run));
  };
  return std::make_shared<TableLists>(info_.dimension, is_rabitq() ? rabitq_codes_ : stored.column,
                                      table().ids(), layout_, input_of(home()), make_part);
}

void IvfEngine::preload(Job& job) const {
  lists_.preload(job);
  // If the lists took in every row, this reads nothing more, and only asks for huge pages.
  const Column& rows = is_rabitq() ? rabitq_codes_ : table().representation().column;
  if (rows.complete()) rows.preload(job);
}

float IvfEngine::query_limit(const SearchOptions& options) const {
  if (!is_rabitq() || (options.linear && options.refine)) return TableEngine::query_limit(options);
  return residual_code_limit(info_.metric);
}

// Only grouping looks at positions, so other searches leave slots in their place.
void IvfEngine::search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                       Job& job) const {
  if (filter.positions == nullptr) {
    search_slots(queries, options, filter, job);
    return;
  }
  const auto wants = [&](std::uint32_t slot) {
    return (*filter.positions)(layout_->position_of(slot));
  };
  const PositionTest wanted = wants;
  search_slots(queries, options, {filter.ids, &wanted}, job);
  for (QueryState* state : queries) {
    const std::vector hits(state->best.unordered().begin(), state->best.unordered().end());
    state->best.reset(state->best.k());
    for (const Hit& hit : hits) {
      state->best.offer({hit.distance, layout_->position_of(hit.position), hit.id});
    }
  }
}

void IvfEngine::search_slots(QueryStates queries, const SearchOptions& options,
                             const RowFilter& filter, Job& job) const {
  if (!is_rabitq() || (options.linear && options.refine)) {
    TableEngine::search(queries, options, filter, job);
    return;
  }
  const std::size_t k = queries.front()->best.k();
  for (QueryState* state : queries) {
    if (options.refine) state->best.reset(candidates_to_refine(k, options));
  }
  first_stage(queries, options, filter, job);
  if (options.refine) refine(queries, k, options, job);
}

void IvfEngine::first_stage(QueryStates queries, const SearchOptions& options,
                            const RowFilter& filter, Job& job) const {
  if (suits_direct_scan(*queries.front(), options, filter)) {
    scan_allowed(queries, *filter.ids, job);
    return;
  }
  const IvfModel& model = design_->model;
  probe_lists({model.probed(), lists_, info_.count, model.code_space()}, queries, options, filter,
              job);
  if (!ScanFilter(filter, info_.count).narrow) return;
  for (QueryState* state : queries) {
    if (state->stats.width == layout_->list_count()) state->stats.plan = Plan::filtered_scan;
  }
}

// Under a narrow filter, lists spend their time on testing rows that don't pass. A target leaves us
// free to score just those that do, if they lie at hand. The costs are in nanoseconds.
bool IvfEngine::suits_direct_scan(const QueryState& query, const SearchOptions& options,
                                  const RowFilter& filter) const {
  const Column& column = table().representation().column;
  if (query.rules.list_margin == 0 || is_rabitq() || filter.positions != nullptr ||
      filter.count() == 0 || !ScanFilter(filter, info_.count).narrow || !column.is_addressable()) {
    return false;
  }
  const auto rows = static_cast<double>(info_.count);
  // The margin usually leaves out half of the planned lists.
  const double probed = std::min(1.0, static_cast<double>(std::get<Nprobe>(options.width).lists) /
                                          2 / static_cast<double>(layout_->list_count()));
  // Listing the allowed rows takes a pass over all, which about ten searches are taken to share.
  const double direct =
      static_cast<double>(*filter.count()) * (3 + static_cast<double>(info_.dimension) / 10) +
      rows / 8;
  return direct <= 16'000 + 2 * probed * rows;
}

void IvfEngine::scan_allowed(QueryStates queries, const IdFilter& filter, Job& job) const {
  constexpr std::size_t kQueriesPerTask = 64;
  const StoredRows& stored = table().representation();
  const AllowedRows::Numbers slots = allowed_.of(filter, [](std::uint32_t slot) { return slot; });
  job.for_ranges(
      queries.size(), kQueriesPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
        std::array<const std::byte*, kMostRowsTogether> rows;
        for (std::span left(*slots); !left.empty();) {
          const auto some = left.first(std::min(left.size(), rows_together(stored.scorer)));
          left = left.subspan(some.size());
          std::ranges::transform(some, rows.begin(),
                                 [&](std::uint32_t slot) { return stored.column.row(slot); });
          offer_rows(stored.scorer, std::span(rows).first(some.size()),
                     queries.subspan(begin, end - begin), [&](std::size_t i, float distance) {
                       return Hit{distance, some[i], table().ids()[some[i]]};
                     });
        }
      });
  for (QueryState* state : queries) state->stats.plan = Plan::filtered_scan;
}

GroupFill IvfEngine::group_fill(const SearchOptions& options) const {
  return is_rabitq() && !options.refine ? GroupFill::every_group : TableEngine::group_fill(options);
}

void IvfEngine::write(Sink& sink, const OptionMap& notes, Job& job) const {
  if (layout_->is_grouped()) {
    TableEngine::write(sink, notes, job);
    return;
  }
  const ListLayout::Places places = layout_->places();
  const Buckets by_list(places.lists, layout_->list_count());
  std::vector<std::uint32_t> slots(places.slots.size());
  std::ranges::transform(by_list.all(), slots.begin(),
                         [&](std::uint32_t position) { return places.slots[position]; });
  const std::uint64_t budget = design_->options.memory_budget;
  Contents regrouped{table().reordered(slots, budget, job), ListLayout(by_list),
                     is_rabitq() ? gather_rows(rabitq_codes_, slots, budget, job) : Column()};
  IvfEngine(design_, std::move(regrouped), {nullptr, design_->options})
      .TableEngine::write(sink, notes, job);
}

void IvfEngine::save_structure(ContainerContents& contents, Job& /*job*/) const {
  design_->model.save(contents);
  layout_->save(contents);
  if (is_rabitq()) contents.add("rabitq_codes", rabitq_codes_);
  // A cold search reads short lists, and then single originals.
  if (fidelity() != Fidelity::refinable) return;
  for (const char* section : {"ids", is_rabitq() ? "rabitq_codes" : "codes", "originals"}) {
    contents.set_block_bytes(section, Section::kSmallBlockBytes);
  }
}

std::shared_ptr<const Engine> IvfEngine::with_rows(Rows rows, Ids ids, Job& job) const {
  if (is_rabitq()) check_values(rows, info_.dimension, "row", job, query_limit({}));
  RowTable longer = table_with(rows, ids, job);
  const std::vector<std::uint32_t> lists = design_->model.assign(longer, info_.count, job);
  if (longer.quantizer() != table().quantizer()) {
    // A small table learns its quantiser again. It must see the rows in the order that `flat`
    // would, and no cached list is of use afterwards.
    ListLayout::Places places = layout_->places();
    places.lists.insert(places.lists.end(), lists.begin(), lists.end());
    const RowTable as_added = table().reordered(places.slots, UINT64_MAX, job);
    return std::make_shared<IvfEngine>(
        design_, grouped(*design_, as_added.with_rows(rows, ids, job), places.lists, job),
        TableHome(home().container, design_->options));
  }
  Column codes;
  if (is_rabitq()) codes = rabitq_codes_.with_rows(design_->model.encode(longer, lists, job).bytes);
  return std::make_shared<IvfEngine>(
      design_, Contents{std::move(longer), layout_->with_rows(lists), std::move(codes)}, home());
}

std::vector<float> IvfEngine::centroids() const {
  const auto values = design_->model.centroids().values;
  return {values.begin(), values.end()};
}

ListContents IvfEngine::read_list(std::size_t list) const {
  check_list_number(list, layout_->list_count());
  const StoredRows& originals = table().originals();
  const TableLists source(
      info_.dimension, originals.column, table().ids(), layout_, input_of(home()),
      [&](std::size_t, RowRun run) { return plain_part(originals.scorer, std::move(run)); });
  ListContents contents;
  for (std::uint32_t index = 0; index < source.parts_in(list); ++index) {
    source.read({static_cast<std::uint32_t>(list), index})
        ->append_to(contents.ids, contents.vectors);
  }
  return contents;
}

}  // namespace nearmost
