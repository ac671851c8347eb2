#include "index/disk_recipe.h"

#include "disk/disk_model.h"
#include "index/disk_engine.h"
#include "index/graph_options.h"
#include "index/targeted_engine.h"
#include "io/output.h"

namespace nearmost {
namespace {

class DiskAssembler final : public Assembler {
 public:
  DiskAssembler(const DiskOptions& options, std::uint64_t budget)
      : options_(options), budget_(budget), rows_(budget / 8) {}

  void add(Ids ids, Rows rows, Job& /*job*/) override {
    IdTable longer = ids_.with_rows(ids, ids.size());
    rows_.write(std::as_bytes(rows.values));
    ids_ = std::move(longer);
  }

  void write(Sink& sink, Job& job) override {
    const std::size_t dimension = options_.format.dimension;
    const auto read = [&](std::size_t first, std::size_t count, Buffer& room) {
      const std::size_t row_bytes = dimension * sizeof(float);
      const std::byte* bytes = rows_.read(first * row_bytes, count * row_bytes, room).data();
      return Rows{{reinterpret_cast<const float*>(bytes), count * dimension}, dimension};
    };
    calibrated(build_diskann({ids_, read}, options_, budget_, job), job)->write(sink, {}, job);
  }

 private:
  const DiskOptions& options_;
  std::uint64_t budget_;
  Spool rows_;
  IdTable ids_;
};

class DiskRecipe final : public Recipe {
 public:
  explicit DiskRecipe(OptionReader& options)
      : options_(options), budget_(options.memory_budget()) {}

  std::size_t dimension() const override { return options_.format.dimension; }
  void check_rows(Rows rows, Job& job) const override { options_.format.check_rows(rows, job); }

  std::uint64_t estimate_size(std::uint64_t count) const override {
    const DiskShape shape = options_.settled(count, budget_).shape();
    const std::size_t original = node_scorer(shape.format, nullptr).codec->row_bytes();
    const std::size_t coded = NodeEncoder(shape.format, {}).scorer().codec->row_bytes();
    const bool has_both = shape.format.is_quantized();
    if (count <= kMostRowsWithoutGraph) {
      return kSectorBytes + count * (original + (has_both ? coded : 0) + sizeof(std::int64_t));
    }
    // On average a list's last page and its last block are half empty.
    const std::size_t lists = list_count_for(count);
    const auto pages = [&](const PageLayout& layout) {
      return checked_product(count / layout.capacity() + lists / 2, layout.page_bytes());
    };
    const std::size_t node =
        Guide::bytes_per_node(shape.format.metric, shape.codes) + sizeof(RowLabel);
    const std::uint64_t rest =
        checked_sum(checked_product(count + lists * kBlockNodes / 2, node),
                    (lists + 256) * dimension() * sizeof(float) + 2 * kSectorBytes);
    const std::uint64_t all = checked_sum(
        checked_sum(pages({coded, shape.graph.degree}), has_both ? pages({original, 0}) : 0), rest);
    return checked_sum(all, Section::checksum_bytes(all));
  }

  std::unique_ptr<Assembler> assembler() const override {
    return std::make_unique<DiskAssembler>(options_, budget_);
  }

  std::shared_ptr<const Engine> build(Rows rows, Ids ids, Job& job) const override {
    const auto read = [&](std::size_t first, std::size_t count, Buffer&) {
      return rows.slice(first, count);
    };
    return build_diskann({IdTable().with_rows(ids, rows.count()), read}, options_, budget_, job);
  }

 private:
  DiskOptions options_;
  std::uint64_t budget_;
};

}  // namespace

std::unique_ptr<Recipe> diskann_recipe(OptionReader& options) {
  return std::make_unique<DiskRecipe>(options);
}

}  // namespace nearmost
