#include <algorithm>
#include <numeric>

#include "index/catalog.h"
#include "index/given_model.h"
#include "index/sparse_types.h"
#include "index/targeted_engine.h"
#include "nearmost/writer.h"
#include "remote/location.h"
#include "train/reservoir.h"

namespace nearmost {
namespace {

Recipe& unless_used_up(const std::unique_ptr<Recipe>& recipe, std::string_view owner) {
  if (!recipe) fail(ErrorCode::failed_precondition, "the {} has been used up", owner);
  return *recipe;
}

}  // namespace

void check_ids(Ids ids, std::size_t rows) {
  if (!ids.empty() && ids.size() != rows) reject("there are {} ids for {} rows", ids.size(), rows);
}

std::vector<std::int64_t> ids_or_positions(Ids ids, std::size_t rows, std::uint64_t first) {
  if (!ids.empty()) return {ids.begin(), ids.end()};
  std::vector<std::int64_t> positions(rows);
  std::iota(positions.begin(), positions.end(), static_cast<std::int64_t>(first));
  return positions;
}

Index build(Rows rows, Ids ids, const BuildOptions& options, const Context& context) {
  return operation("build", context, [&](Job& job) {
    OptionReader reader(options.values);
    reader.infer("dimension", rows.dimension);
    reader.infer("expected-vector-count", std::max<std::size_t>(rows.count(), 1));
    const std::unique_ptr<Recipe> recipe = make_recipe(std::move(reader));
    recipe->check_rows(rows, job);
    check_ids(ids, rows.count());
    if (rows.count() <= recipe->sample_size()) {
      recipe->train(rows, job);
    } else if (recipe->sample_size() != 0) {
      Reservoir reservoir(rows.dimension, recipe->sample_size());
      reservoir.add(rows);
      recipe->train(reservoir.sample(), job);
    }
    Index index(calibrated(recipe->build(rows, ids, job), job));
    job.finish();
    return index;
  });
}

Index build(const SparseRows& rows, Ids ids, const BuildOptions& options, const Context& context) {
  return operation("build", context, [&](Job& job) {
    const auto empty = empty_sparse_engine(OptionReader(options.values));
    check_ids(ids, rows.count());
    Index index(calibrated(empty->with_sparse_rows(rows, ids, job), job));
    job.finish();
    return index;
  });
}

std::uint64_t estimate_size(const BuildOptions& options, std::uint64_t count) {
  return operation("estimate_size",
                   [&] { return make_recipe(OptionReader(options.values))->estimate_size(count); });
}

Training::Training(const BuildOptions& options, Model model) : given_(options.values) {
  operation("Training", [&] {
    recipe_ = make_recipe(OptionReader(options.values));
    recipe_->adopt(model);
    if (!model.empty()) reject("this type's model has no array '{}'", model.begin()->first);
  });
}

Training::Training(std::unique_ptr<Recipe> trained, OptionMap given)
    : recipe_(std::move(trained)), given_(std::move(given)) {}
Training::Training(Training&&) noexcept = default;
Training& Training::operator=(Training&&) noexcept = default;
Training::~Training() = default;

BuildOptions Training::options() const {
  OptionMap options = given_;
  unless_used_up(recipe_, "training").settle(options);
  set_option(options, "type", OptionReader(options).text("type").value());
  return options;
}

Model Training::model() const { return unless_used_up(recipe_, "training").model(); }

Trainer::Trainer(const BuildOptions& options) : given_(options.values) {
  operation("Trainer", [&] {
    recipe_ = make_recipe(OptionReader(options.values));
    sample_ = std::make_unique<Reservoir>(recipe_->dimension(), sample_size());
  });
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

std::size_t Trainer::dimension() const { return unless_used_up(recipe_, "trainer").dimension(); }

std::size_t Trainer::sample_size() const {
  const Recipe& recipe = unless_used_up(recipe_, "trainer");
  return std::max(recipe.sample_size(), recipe.shared_sample_size());
}

void Trainer::add(Rows rows) {
  operation("Trainer.add", {.threads = 1}, [&](Job& job) {
    unless_used_up(recipe_, "trainer").check_rows(rows, job);
    sample_->add(rows);
  });
}

Training Trainer::finish(const Context& context) {
  return operation("Trainer.finish", context, [&](Job& job) {
    Recipe& recipe = unless_used_up(recipe_, "trainer");
    if (recipe.sample_size() != 0 && sample_->rows_seen() == 0) {
      fail(ErrorCode::failed_precondition, "there are no rows to train on: add some first");
    }
    recipe.train(sample_->sample(), job);
    recipe.train_shared(sample_->sample(), job);
    job.finish();
    sample_.reset();
    return Training(std::move(recipe_), std::move(given_));
  });
}

Writer::Writer(Training training) : recipe_(std::move(training.recipe_)) {
  operation("Writer", [&] { assembler_ = unless_used_up(recipe_, "training").assembler(); });
}

Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

std::size_t Writer::dimension() const { return unless_used_up(recipe_, "writer").dimension(); }

void Writer::add(Ids ids, Rows rows, const Context& context) {
  operation("Writer.add", context, [&](Job& job) {
    unless_used_up(recipe_, "writer").check_rows(rows, job);
    check_ids(ids, rows.count());
    assembler_->add(ids_or_positions(ids, rows.count(), count_), rows, job);
    count_ += rows.count();
  });
}

void Writer::write(const std::filesystem::path& path, const Context& context) {
  operation("Writer.write", context, [&](Job& job) {
    unless_used_up(recipe_, "writer");
    write_to_location(
        path,
        [&](Sink& sink) {
          assembler_->write(sink, job);
          job.finish();
        },
        context.stop);
  });
}

void Writer::write(Sink& sink, const Context& context) {
  operation("Writer.write", context, [&](Job& job) {
    unless_used_up(recipe_, "writer");
    assembler_->write(sink, job);
    job.finish();
  });
}

}  // namespace nearmost
