#include "index/table_recipe.h"

#include "index/targeted_engine.h"
#include "io/output.h"

namespace nearmost {
namespace {

// Appends the rows as originals, a few megabytes at a time.
void spool_originals(const RowFormat& format, Rows rows, Spool& spool, Job& job) {
  const std::size_t step = 2 * rows_per_task(4 * format.dimension);
  job.begin("storing", rows.count());
  for (std::size_t first = 0; first < rows.count(); first += step) {
    job.check();
    const Rows some = rows.slice(first, std::min(step, rows.count() - first));
    if (format.dtype == Encoding::fp32) {
      spool.write(std::as_bytes(some.values));
    } else {
      spool.write(RowTable::encode_originals(format, some, job).bytes);
    }
    job.advance(some.count());
  }
}

}  // namespace

RowFormat read_row_format(OptionReader& options) {
  RowFormat format{.dimension = options.dimension(),
                   .metric = options.metric(),
                   .dtype = options.encoding("dtype").value_or(Encoding::fp32),
                   .quantize = options.encoding("quantize")};
  format.rotate = options.flag("rotate").value_or(format.quantize == Encoding::int4);
  format.check();
  return format;
}

OptionMap describe(const RowFormat& format) {
  return {{"dtype", std::string(to_string(format.dtype))},
          {"quantize", format.quantize ? std::string(to_string(*format.quantize)) : "auto"},
          {"rotate", format.rotate ? "true" : "false"}};
}

class TableRecipe::TableAssembler final : public Assembler {
 public:
  explicit TableAssembler(const TableRecipe& recipe)
      : recipe_(recipe), originals_(recipe.memory_budget_) {}

  void add(Ids ids, Rows rows, Job& job) override {
    const std::uint64_t size_before = originals_.size();
    try {
      spool_originals(recipe_.format_, rows, originals_, job);
      ids_.insert(ids_.end(), ids.begin(), ids.end());
    } catch (...) {
      originals_.truncate(size_before);
      throw;
    }
  }

  void write(Sink& sink, Job& job) override {
    RowTable table(recipe_.format_, originals_.contents(), ids_, job);
    calibrated(recipe_.index(std::move(table), {.memory_budget = recipe_.memory_budget_}, job), job)
        ->write(sink, {}, job);
  }

 private:
  const TableRecipe& recipe_;
  Spool originals_;
  std::vector<std::int64_t> ids_;
};

TableRecipe::TableRecipe(OptionReader& options)
    : format_(read_row_format(options)), memory_budget_(options.memory_budget()) {}

std::uint64_t TableRecipe::estimate_size(std::uint64_t count) const {
  constexpr std::uint64_t kDirectoryBytes = 1024;
  std::uint64_t row = element_codec(format_.dtype, format_.dimension)->row_bytes() +
                      sizeof(std::int64_t) + structure_bytes_per_row();
  if (format_.is_quantized())
    row += Quantizer(format_, 0, [](std::size_t, float*) {}).codec()->row_bytes();
  const std::uint64_t rows = checked_product(count, row);
  return checked_sum(rows, Section::checksum_bytes(rows) + kDirectoryBytes + 5 * format_.dimension);
}

std::unique_ptr<Assembler> TableRecipe::assembler() const {
  return std::make_unique<TableAssembler>(*this);
}

std::shared_ptr<const Engine> TableRecipe::build(Rows rows, Ids ids, Job& job) const {
  Spool originals(memory_budget_,
                  rows.count() * element_codec(format_.dtype, format_.dimension)->row_bytes());
  spool_originals(format_, rows, originals, job);
  return index({format_, originals.contents(), ids, job}, {.memory_budget = memory_budget_}, job);
}

}  // namespace nearmost
