#include "index/disk_engine.h"

#include <algorithm>

#include "base/scratch.h"
#include "disk/disk_walk.h"
#include "disk/record_scan.h"
#include "index/graph_options.h"
#include "index/recipe.h"
#include "index/table_engine.h"
#include "io/output.h"
#include "sparse/rows.h"

namespace nearmost {
namespace {

struct Hits : std::vector<Hit> {};

// Rows that wait beside a graph are not quantised, since it has the file's one quantiser.
RowFormat table_format(RowFormat format, bool has_graph) {
  if (has_graph) {
    format.quantize.reset();
    format.rotate = false;
  }
  return format;
}

// The first rows are in the graph. The table holds those added since, or all of a small index, and
// is scanned.
class DiskEngine final : public TableEngine {
 public:
  DiskEngine(const DiskOptions& options, std::shared_ptr<const DiskGraph> graph, RowTable recent,
             TableHome shared, std::uint64_t budget)
      : TableEngine("diskann", std::move(recent), std::move(shared)),
        options_(options),
        graph_(std::move(graph)),
        budget_(budget) {
    info_.count += linked();
    info_.details = options.described();
  }

  SearchKind search_kind() const override { return {.reads_sectors = true}; }
  Fidelity fidelity() const override {
    return options_.format.is_quantized() ? Fidelity::refinable : Fidelity::exact;
  }
  float query_limit(const SearchOptions& options) const override {
    return options.linear && options.refine ? kInfinity : options_.format.quantize_limit();
  }

  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override {
    if (!graph_) {
      TableEngine::search(queries, options, filter, job);
      return;
    }
    if (table().size() != 0) search_recent(queries, filter, job);
    if (!options.linear) {
      const auto width = static_cast<std::size_t>(std::get<ListSize>(options.width).candidates);
      walk_disk({*graph_, NodeFilter(*graph_, filter, job), width, options.refine}, queries, job);
    } else if (options.refine || !graph_->quantizer) {
      scan_records(graph_->originals(), queries, filter, job);
    } else {
      std::vector<std::vector<float>> encoded(queries.size());
      for (std::size_t i = 0; i < queries.size(); ++i) {
        queries[i]->query = graph_->encoded(queries[i]->query, encoded[i]);
      }
      scan_records(graph_->nodes, queries, filter, job);
    }
  }

  void preload(Job& job) const override {
    if (graph_) graph_->codes.preload(job);
    preload_scan(job);
  }

  void write(Sink& sink, const OptionMap& notes, Job& job) const override {
    UnmappingSink unmapping(sink, graph_ ? graph_->temporary_maps : std::span<const SharedBytes>());
    TableEngine::write(unmapping, notes, job);
  }

  std::shared_ptr<const Engine> exact_twin() const override {
    return graph_ ? nullptr : TableEngine::exact_twin();
  }

  void stand_ins(std::span<const std::uint32_t> positions, SparseBuffer& queries,
                 Job& job) const override {
    queries.values.resize(positions.size() * info_.dimension);
    if (graph_) graph_->read_rows(positions, queries.values.data(), job);
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (positions[i] < linked()) continue;
      table().originals().decode(positions[i] - linked(), &queries.values[i * info_.dimension]);
    }
  }

  std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const override {
    options_.format.check_rows(rows, job);
    const RowTable longer =
        table().with_rows(rows, ids_or_positions(ids, rows.count(), info_.count), job);
    if (longer.size() >= std::max(linked(), kMostRowsWithoutGraph + 1)) return rebuilt(longer, job);
    return std::make_shared<DiskEngine>(options_, graph_, longer, home(), budget_);
  }

 private:
  std::size_t linked() const { return graph_ ? graph_->rows() : 0; }

  void first_stage(QueryStates queries, const SearchOptions& /*options*/, const RowFilter& filter,
                   Job& job) const override {
    scan(queries, filter, job);
  }

  // The table counts its positions from 0.
  void search_recent(QueryStates queries, RowFilter filter, Job& job) const {
    const PositionTest* given = filter.positions;
    const auto shift = [&](std::uint32_t position) { return (*given)(position + linked()); };
    const PositionTest shifted = shift;
    if (given != nullptr) filter.positions = &shifted;
    const float radius = queries.front()->best.threshold();
    scan(queries, filter, job);
    const Scratch<Hits> hits;
    for (QueryState* state : queries) {
      hits->assign(state->best.unordered().begin(), state->best.unordered().end());
      state->best.reset(state->best.k(), radius);
      for (Hit& hit : *hits) {
        hit.position += linked();
        state->best.offer(hit);
      }
    }
  }

  // Half of these rows are in memory already.
  std::shared_ptr<const Engine> rebuilt(const RowTable& recent, Job& job) const {
    const std::size_t dimension = info_.dimension;
    std::vector<std::int64_t> ids(linked() + recent.size());
    const Buffer memory(ids.size() * dimension * sizeof(float));
    const std::span<float> values = memory.as<float>();
    const auto take = [&](RowLabel label, const std::byte* vector) {
      ids[label.position] = label.id;
      graph_->originals().scorer().codec->decode(vector, &values[label.position * dimension]);
    };
    if (graph_) for_each_record(graph_->originals(), take, job);
    for (std::size_t i = 0; i < recent.size(); ++i) {
      ids[linked() + i] = recent.ids()[i];
      recent.originals().decode(i, &values[(linked() + i) * dimension]);
    }
    const auto read = [&](std::size_t first, std::size_t count, Buffer&) {
      return Rows{values, dimension}.slice(first, count);
    };
    return build_diskann({IdTable().with_rows(ids, ids.size()), read}, options_, budget_, job);
  }

  void save_structure(ContainerContents& contents, Job& /*job*/) const override {
    if (graph_) graph_->save(contents);
  }

  DiskOptions options_;
  std::shared_ptr<const DiskGraph> graph_;  // null in a small index
  std::uint64_t budget_;
};

DiskOptions saved_options(const Container& container) {
  try {
    OptionReader saved(container.properties());
    const DiskOptions options(saved);
    if (!options.chunks) reject("pq_chunks is missing");
    return options;
  } catch (const Error& error) {
    container.input()->damaged("{}", error.what());
  }
}

}  // namespace

std::shared_ptr<const Engine> build_diskann(const RowStream& rows, const DiskOptions& options,
                                            std::uint64_t budget, Job& job) {
  const std::size_t count = rows.ids.size();
  const DiskOptions settled = options.settled(count, budget);
  const bool has_graph = count > kMostRowsWithoutGraph;
  const RowFormat format = table_format(options.format, has_graph);
  std::vector<std::int64_t> ids(has_graph ? 0 : count);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = rows.ids[i];
  Buffer room;
  return std::make_shared<DiskEngine>(
      settled, has_graph ? build_disk_graph(rows, settled.shape(), budget, job) : nullptr,
      RowTable(format, RowTable::encode_originals(format, rows.read(0, ids.size(), room), job), ids,
               job),
      TableHome(nullptr, {.memory_budget = budget}), budget);
}

std::shared_ptr<const Engine> open_diskann(const std::shared_ptr<const Container>& container,
                                           const OpenOptions& options) {
  const DiskOptions saved = saved_options(*container);
  const bool has_graph = DiskGraph::is_in(*container);
  const DiskFile file = open_disk_file(container, saved.may_map, options);
  return std::make_shared<DiskEngine>(
      saved, has_graph ? DiskGraph::open(file, saved.shape()) : nullptr,
      RowTable(table_format(saved.format, has_graph), *file.container),
      TableHome(file.container, options), options.memory_budget);
}

}  // namespace nearmost
