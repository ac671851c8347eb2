#include "index/sparse_types.h"

#include <atomic>
#include <optional>

#include "index/graph_options.h"
#include "index/sparse_engine.h"
#include "sparse/exact_search.h"
#include "sparse/sparse_graph.h"

namespace nearmost {
namespace {

class SparseFlat final : public SparseEngine {
 public:
  SparseFlat(SparseTable rows, std::shared_ptr<const Container> file, const ExactSearch& so_far)
      : SparseEngine("flat", std::move(rows), std::move(file)),
        exact_(so_far.covering(table().representation())) {}

  SearchKind search_kind() const override { return {.scales = true}; }
  GroupFill group_fill(const SearchOptions& /*options*/) const override {
    return GroupFill::every_group;
  }
  void preload(Job& job) const override { exact_.prepare(table().representation(), job); }
  std::shared_ptr<const Engine> with_sparse_rows(const SparseRows& rows, Ids ids,
                                                 Job& job) const override {
    return std::make_shared<SparseFlat>(table().with_rows(rows, ids, job), container(), exact_);
  }

 private:
  void prepare(std::size_t /*queries*/, Job& job) const override { preload(job); }
  void first_stage(const RowScan& scan, const SearchOptions& /*options*/, Job& job) const override {
    exact_.search(scan, job);
  }
  std::size_t candidates_to_refine(std::size_t k, const SearchOptions& options) const override {
    return scaled_candidates(k, options);
  }

  ExactSearch exact_;
};

class SparseHnsw final : public SparseEngine {
 public:
  SparseHnsw(SparseTable rows, std::shared_ptr<const Container> file, const GraphShape& shape,
             std::shared_ptr<const SparseGraph> graph)
      : SparseEngine("hnsw", std::move(rows), std::move(file)),
        shape_(shape),
        graph_(std::move(graph)) {
    describe(shape_, info_.details);
  }

  SearchKind search_kind() const override { return {.walks_graph = true}; }

  GroupFill group_fill(const SearchOptions& options) const override {
    if (options.refine && !options.linear) {
      fail(ErrorCode::not_supported, "this hnsw search cannot be grouped: set linear");
    }
    return graph_ && !options.linear ? GroupFill::enough_groups : GroupFill::every_group;
  }

  std::shared_ptr<const Engine> exact_twin() const override {
    return std::make_shared<SparseFlat>(table(), container(), ExactSearch(kDefaultMemoryBudget));
  }

  void preload(Job& job) const override {
    table().representation().preload(job);
    table().ids().column().preload(job);
    if (graph_) graph_->preload(job);
  }

  std::shared_ptr<const Engine> with_sparse_rows(const SparseRows& rows, Ids ids,
                                                 Job& job) const override {
    const SparseTable longer = table().with_rows(rows, ids, job);
    std::shared_ptr<const SparseGraph> graph;
    if (longer.size() > kMostRowsWithoutGraph) {
      graph =
          graph_ ? graph_->covering(longer, shape_, job) : SparseGraph::build(longer, shape_, job);
    }
    return std::make_shared<SparseHnsw>(longer, container(), shape_, std::move(graph));
  }

 private:
  // By then walks have loaded much of the file block by block, and the rest is cheaper in one go.
  static constexpr std::size_t kQueriesBeforePreload = 16;

  void prepare(std::size_t queries, Job& job) const override {
    if (served_.load(std::memory_order_relaxed) >= kQueriesBeforePreload) return;
    if (served_.fetch_add(queries) + queries >= kQueriesBeforePreload) preload(job);
  }

  void first_stage(const RowScan& scan, const SearchOptions& options, Job& job) const override {
    if (!graph_) {
      scan.scan_all(job);
      return;
    }
    graph_->search(scan.query, scan.state, walk_options(options, scan.state.best.k()), scan.filter);
  }

  std::size_t candidates_to_refine(std::size_t k, const SearchOptions& options) const override {
    return walk_options(options, k).width;
  }

  void save_structure(ContainerContents& contents) const override {
    if (graph_) graph_->save(contents);
  }

  GraphShape shape_;
  std::shared_ptr<const SparseGraph> graph_;
  mutable std::atomic<std::size_t> served_ = 0;
};

struct SparseOptions {
  SparseFormat format;
  std::optional<GraphShape> shape;  // unset for flat
};

Encoding read_encoding(OptionReader& options, std::string_view key) {
  return options.choice(key, {"fp32", "fp16"}) == 1 ? Encoding::fp16 : Encoding::fp32;
}

SparseOptions read_options(OptionReader& options) {
  const auto type = options.text("index.type").value_or("flat");
  if (type != "flat" && type != "hnsw") {
    reject("the index type of sparse vectors must be flat or hnsw, not '{}'", type);
  }
  if (options.text("metric") && options.metric() != Metric::inner_product) {
    reject("the metric of sparse vectors is inner_product, not {}", to_string(options.metric()));
  }
  const SparseFormat format{read_encoding(options, "dtype"), read_encoding(options, "quantize")};
  if (format.is_quantized() && format.dtype != Encoding::fp32) {
    reject("quantize=fp16 needs dtype=fp32, not fp16");
  }
  return {format, type == "hnsw" ? std::optional(read_hnsw_shape(options, kSparseBuildWidth))
                                 : std::nullopt};
}

}  // namespace

std::shared_ptr<const Engine> empty_sparse_engine(OptionReader options) {
  const auto [format, shape] = read_options(options);
  const std::uint64_t memory_budget = options.memory_budget();
  options.reject_others(shape ? "sparse hnsw" : "sparse flat");
  if (shape) return std::make_shared<SparseHnsw>(SparseTable(format), nullptr, *shape, nullptr);
  return std::make_shared<SparseFlat>(SparseTable(format), nullptr, ExactSearch(memory_budget));
}

bool holds_sparse_rows(const Container& container) {
  return container.properties().contains("sparse");
}

std::shared_ptr<const Engine> open_sparse(const std::shared_ptr<const Container>& container,
                                          const OpenOptions& options) {
  SparseOptions saved;
  try {
    OptionReader properties(container->properties());
    saved = read_options(properties);
  } catch (const Error& error) {
    container->input()->damaged("{}", error.what());
  }
  if (!saved.shape) {
    return std::make_shared<SparseFlat>(SparseTable(saved.format, *container, Placement::mapped),
                                        container, ExactSearch(options.memory_budget));
  }
  const SparseTable table(saved.format, *container, Placement::resident);
  return std::make_shared<SparseHnsw>(table, container, *saved.shape,
                                      table.size() <= kMostRowsWithoutGraph
                                          ? nullptr
                                          : SparseGraph::open(table, *saved.shape, *container));
}

}  // namespace nearmost
