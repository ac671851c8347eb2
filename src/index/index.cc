#include "nearmost/index.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "index/catalog.h"
#include "index/search.h"
#include "index/shard_folder.h"
#include "io/read_scope.h"
#include "remote/location.h"
#include "sparse/rows.h"

namespace nearmost {
namespace {

template <class Queries>
Results search_into_results(const Engine& engine, const Queries& queries, std::size_t count,
                            const SearchOptions& options, Job& job) {
  check_search_options(engine, options);
  const auto k = static_cast<std::size_t>(options.k);
  Results results{k, std::vector<std::int64_t>(count * k), std::vector<float>(count * k),
                  std::vector<SearchStats>(count)};
  run_search(engine, queries, options, {results.ids, results.distances, results.stats}, job);
  return results;
}

}  // namespace

struct Index::State {
  std::mutex adding;  // held through a whole add or calibration
  std::mutex swapping;
  std::shared_ptr<const Engine> engine;
};

Index::Index(std::shared_ptr<const Engine> engine) : state_(std::make_unique<State>()) {
  state_->engine = std::move(engine);
}

Index::Index(Index&&) noexcept = default;
Index& Index::operator=(Index&&) noexcept = default;
Index::~Index() = default;

std::shared_ptr<const Engine> Index::snapshot() const {
  if (!state_) fail(ErrorCode::failed_precondition, "the index has been moved from");
  const std::scoped_lock lock(state_->swapping);
  return state_->engine;
}

IndexInfo Index::info() const { return snapshot()->info(); }
std::size_t Index::dimension() const { return snapshot()->info().dimension; }
std::uint64_t Index::count() const { return snapshot()->info().count; }

Results Index::search(std::span<const float> queries, const SearchOptions& options,
                      const Context& context) const {
  return operation("search", context, [&](Job& job) {
    const auto engine = snapshot();
    const std::size_t count = queries.size() / std::max<std::size_t>(engine->info().dimension, 1);
    return search_into_results(*engine, queries, count, options, job);
  });
}

Results Index::search(const SparseRows& queries, const SearchOptions& options,
                      const Context& context) const {
  return operation("search", context, [&](Job& job) {
    return search_into_results(*snapshot(), queries, queries.count(), options, job);
  });
}

void Index::search(const SparseRows& queries, const SearchOptions& options, const ResultSpans& out,
                   const Context& context) const {
  operation("search", context,
            [&](Job& job) { run_search(*snapshot(), queries, options, out, job); });
}

void Index::search(std::span<const float> queries, const SearchOptions& options,
                   const ResultSpans& out, const Context& context) const {
  operation("search", context,
            [&](Job& job) { run_search(*snapshot(), queries, options, out, job); });
}

std::vector<Group> Index::search_groups(std::span<const float> query, const GroupOptions& groups,
                                        const SearchOptions& options,
                                        const Context& context) const {
  return operation("search_groups", context, [&](Job& job) {
    return run_group_search(*snapshot(), query, groups, options, job);
  });
}

std::vector<Group> Index::search_groups(const SparseRows& query, const GroupOptions& groups,
                                        const SearchOptions& options,
                                        const Context& context) const {
  return operation("search_groups", context, [&](Job& job) {
    return run_group_search(*snapshot(), query, groups, options, job);
  });
}

template <class Change>
void Index::replace(const char* name, const Context& context, const Change& changed) {
  operation(name, context, [&](Job& job) {
    snapshot();
    const std::scoped_lock one_at_a_time(state_->adding);
    auto engine = changed(*snapshot(), job);
    job.finish();
    const std::scoped_lock lock(state_->swapping);
    state_->engine.swap(engine);
  });
}

void Index::add(Rows rows, Ids ids, const Context& context) {
  replace("add", context, [&](const Engine& engine, Job& job) {
    if (engine.is_sparse()) engine.reject_other_kind();
    check_ids(ids, rows.count());
    return engine.with_rows(rows, ids, job);
  });
}

void Index::add(const SparseRows& rows, Ids ids, const Context& context) {
  replace("add", context, [&](const Engine& engine, Job& job) {
    check_ids(ids, rows.count());
    return engine.with_sparse_rows(rows, ids, job);
  });
}

void Index::calibrate(std::span<const float> queries, Ids truth, const Context& context) {
  replace("calibrate", context, [&](const Engine& engine, Job& job) {
    return engine.calibrated_on(checked_copy(engine, queries, job), truth, job);
  });
}

void Index::calibrate(const SparseRows& queries, Ids truth, const Context& context) {
  replace("calibrate", context, [&](const Engine& engine, Job& job) {
    return engine.calibrated_on(checked_copy(engine, queries, job), truth, job);
  });
}

void Index::optimize_for_search(const Context& context) const {
  operation("optimize_for_search", context, [&](Job& job) { snapshot()->preload(job); });
}

Verified Index::verify(const Context& context) const {
  return operation("verify", context, [&](Job& job) {
    const ReadScope scope(job);
    return snapshot()->verify(job);
  });
}

void Index::save(const std::filesystem::path& path, const Context& context) const {
  operation("save", context, [&](Job& job) {
    write_to_location(
        path,
        [&](Sink& sink) {
          snapshot()->write(sink, {}, job);
          job.finish();
        },
        context.stop);
  });
}

void Index::save(Sink& sink, const Context& context) const {
  operation("save", context, [&](Job& job) {
    snapshot()->write(sink, {}, job);
    job.finish();
  });
}

std::vector<float> Index::centroids() const {
  return operation("centroids", [&] { return snapshot()->centroids(); });
}

ListContents Index::read_list(std::size_t list) const {
  return operation("read_list", [&] { return snapshot()->read_list(list); });
}

Index open(const std::filesystem::path& path, const OpenOptions& options) {
  return operation("open", [&] { return Index(open_file_or_shards({path, {}}, options)); });
}

Index open(std::shared_ptr<const RangeReader> reader, const OpenOptions& options) {
  return operation("open", [&] {
    if (!reader) reject("the reader is null");
    return Index(open_engine(std::move(reader), options));
  });
}

}  // namespace nearmost
