#include "index/flat_engine.h"

#include "index/table_engine.h"
#include "index/table_recipe.h"

namespace nearmost {
namespace {

class FlatEngine final : public TableEngine {
 public:
  FlatEngine(RowTable rows, TableHome shared)
      : TableEngine("flat", std::move(rows), std::move(shared)) {
    info_.details["quantize"] = to_string(table().format().quantize.value_or(Encoding::fp32));
  }

  SearchKind search_kind() const override { return {.scales = true}; }
  GroupFill group_fill(const SearchOptions& /*options*/) const override {
    return GroupFill::every_group;
  }
  void preload(Job& job) const override { preload_scan(job); }
  std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const override {
    return std::make_shared<FlatEngine>(table_with(rows, ids, job), home());
  }

 private:
  void first_stage(QueryStates queries, const SearchOptions& /*options*/, const RowFilter& filter,
                   Job& job) const override {
    scan(queries, filter, job);
  }
};

class FlatRecipe final : public TableRecipe {
 public:
  using TableRecipe::TableRecipe;

 private:
  std::shared_ptr<const Engine> index(RowTable table, const OpenOptions& options,
                                      Job& /*job*/) const override {
    return std::make_shared<FlatEngine>(std::move(table), TableHome(nullptr, options));
  }
};

}  // namespace

std::unique_ptr<Recipe> flat_recipe(OptionReader& options) {
  return std::make_unique<FlatRecipe>(options);
}

std::shared_ptr<const Engine> open_flat(const std::shared_ptr<const Container>& container,
                                        const OpenOptions& options) {
  return std::make_shared<FlatEngine>(open_table(*container, [](OptionReader&) {}),
                                      TableHome(container, options));
}

std::shared_ptr<const Engine> flat_over(RowTable table,
                                        std::shared_ptr<const Container> container) {
  return std::make_shared<FlatEngine>(std::move(table),
                                      TableHome(std::move(container), {.memory_budget = 0}));
}

}  // namespace nearmost
