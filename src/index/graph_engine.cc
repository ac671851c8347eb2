#include "index/graph_engine.h"

#include <atomic>

#include "graph/dense_graph.h"
#include "index/graph_options.h"
#include "index/table_engine.h"
#include "index/table_recipe.h"

namespace nearmost {
namespace {

// By then walks have loaded much of the graph block by block, and the rest is cheaper in one go.
constexpr std::size_t kQueriesBeforePreload = 512;

std::shared_ptr<const DenseGraph> graph_for(const RowTable& table, const GraphShape& shape,
                                            Job& job) {
  return table.size() <= kMostRowsWithoutGraph ? nullptr : DenseGraph::build(table, shape, job);
}

class GraphEngine final : public TableEngine {
 public:
  GraphEngine(RowTable rows, TableHome shared, const GraphShape& shape,
              std::shared_ptr<const DenseGraph> graph)
      : TableEngine(type_of(shape), std::move(rows), std::move(shared)),
        shape_(shape),
        graph_(std::move(graph)) {
    describe(shape_, info_.details);
    if (graph_) graph_->describe(info_.details);
  }

  SearchKind search_kind() const override { return {.walks_graph = true}; }

  GroupFill group_fill(const SearchOptions& options) const override {
    if (options.linear || options.refine || shape_.upper_degree == 0)
      return TableEngine::group_fill(options);
    return graph_ ? GroupFill::enough_groups : GroupFill::every_group;
  }

  void preload(Job& job) const override {
    if (!graph_) {
      preload_scan(job);
      return;
    }
    graph_->preload(job);
    if (table().representation().column.is_addressable())
      table().representation().column.preload(job);
    table().ids().column().preload(job);
  }

  std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const override {
    const RowTable longer = table_with(rows, ids, job);
    return std::make_shared<GraphEngine>(
        longer, home(), shape_,
        graph_ ? graph_->covering(longer, shape_, job) : graph_for(longer, shape_, job));
  }

 private:
  std::size_t candidates_to_refine(std::size_t k, const SearchOptions& options) const override {
    return walk_options(options, k).width;
  }

  void first_stage(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                   Job& job) const override {
    if (!graph_) {
      scan(queries, filter, job);
      return;
    }
    if (served_.load(std::memory_order_relaxed) < kQueriesBeforePreload &&
        served_.fetch_add(queries.size()) + queries.size() >= kQueriesBeforePreload) {
      graph_->preload(job);
    }
    const WalkOptions walk = walk_options(options, queries.front()->best.k());
    job.for_ranges(queries.size(), DenseGraph::kQueriesTogether,
                   [&](std::size_t begin, std::size_t end, std::size_t) {
                     graph_->search(queries.subspan(begin, end - begin), walk, filter,
                                    options.refine);
                   });
  }

  void save_structure(ContainerContents& contents, Job& /*job*/) const override {
    if (graph_) graph_->save(contents);
  }

  GraphShape shape_;
  std::shared_ptr<const DenseGraph> graph_;
  mutable std::atomic<std::size_t> served_ = 0;
};

class GraphRecipe final : public TableRecipe {
 public:
  GraphRecipe(OptionReader& options, const GraphShape& shape)
      : TableRecipe(options), shape_(shape) {}

 private:
  std::shared_ptr<const Engine> index(RowTable table, const OpenOptions& options,
                                      Job& job) const override {
    auto graph = graph_for(table, shape_, job);
    return std::make_shared<GraphEngine>(std::move(table), TableHome(nullptr, options), shape_,
                                         std::move(graph));
  }

  // The codes depend on the data; this takes them to be four bits a dimension.
  std::uint64_t structure_bytes_per_row() const override {
    return (shape_.degree + 4) * sizeof(Node) + round_up(dimension() / 2 + 8, kCacheLine);
  }

  GraphShape shape_;
};

}  // namespace

std::unique_ptr<Recipe> hnsw_recipe(OptionReader& options) {
  return std::make_unique<GraphRecipe>(options, read_hnsw_shape(options));
}

std::unique_ptr<Recipe> vamana_recipe(OptionReader& options) {
  return std::make_unique<GraphRecipe>(options, read_vamana_shape(options));
}

std::shared_ptr<const Engine> open_graph(const std::shared_ptr<const Container>& container,
                                         const OpenOptions& options) {
  GraphShape shape;
  const RowTable table = open_table(*container, [&](OptionReader& saved) {
    shape = saved.text("type") == "hnsw" ? read_hnsw_shape(saved) : read_vamana_shape(saved);
  });
  return std::make_shared<GraphEngine>(
      table, TableHome(container, options), shape,
      table.size() <= kMostRowsWithoutGraph ? nullptr : DenseGraph::open(table, shape, *container));
}

}  // namespace nearmost
