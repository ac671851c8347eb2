#include "index/sharded_engine.h"

#include <algorithm>
#include <mutex>

#include "base/scratch.h"

namespace nearmost {
namespace {

using Shards = std::vector<std::shared_ptr<const Engine>>;

// A type of its own, since the search around this one has borrowed the thread's QueryBatch.
struct ShardBatch : QueryBatch {};

// Gives the same in any order of shards.
void merge(const QueryState& found, QueryState& whole) {
  whole.absorb(found);
  SearchStats& stats = whole.stats;
  stats.plan = std::max(stats.plan, found.stats.plan);
  stats.calibration = std::max(stats.calibration, found.stats.calibration);
  stats.width = std::max(stats.width, found.stats.width);
  stats.bytes_read += found.stats.bytes_read;
  stats.read_requests += found.stats.read_requests;
  stats.read_rounds += found.stats.read_rounds;
}

[[noreturn]] void refuse(std::string_view what) {
  fail(ErrorCode::not_supported, "a folder of shards {}", what);
}

class ShardedEngine final : public Engine {
 public:
  explicit ShardedEngine(Shards shards) : shards_(std::move(shards)) {
    info_ = shards_.front()->info();
    for (const auto& shard : std::span(shards_).subspan(1)) {
      const OptionMap& own = shard->info().details;
      info_.count += shard->info().count;
      std::erase_if(info_.details, [&](const auto& detail) {
        return !own.contains(detail.first) || own.at(detail.first) != detail.second;
      });
    }
    info_.details["shards"] = std::to_string(shards_.size());
  }

  SearchKind search_kind() const override { return shards_.front()->search_kind(); }
  bool is_paimon() const override { return shards_.front()->is_paimon(); }

  Fidelity fidelity() const override {
    Fidelity worst = Fidelity::exact;
    for (const auto& shard : shards_) worst = std::max(worst, shard->fidelity());
    return worst;
  }

  float query_limit(const SearchOptions& options) const override {
    float limit = kInfinity;
    for (const auto& shard : shards_) limit = std::min(limit, shard->query_limit(options));
    return limit;
  }

  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override {
    search_each(queries, options, job, [&](const Engine& shard, QueryStates states, Job& own) {
      shard.search(states, options, filter, own);
    });
  }

  void search_sparse(const SparseRows& vectors, QueryStates queries, const SearchOptions& options,
                     const RowFilter& filter, Job& job) const override {
    search_each(queries, options, job, [&](const Engine& shard, QueryStates states, Job& own) {
      shard.search_sparse(vectors, states, options, filter, own);
    });
  }

  void preload(Job& job) const override {
    for (const auto& shard : shards_) shard->preload(job);
  }

  Verified verify(Job& job) const override {
    Verified weakest = Verified::checksums;
    for (const auto& shard : shards_) weakest = std::max(weakest, shard->verify(job));
    return weakest;
  }

  std::shared_ptr<const Engine> calibrated_on(const SparseBuffer& queries, Ids truth,
                                              Job& job) const override {
    if (!truth.empty() || fidelity() == Fidelity::lossy) {
      refuse("is calibrated shard by shard from the original vectors, and takes no truth");
    }
    Shards calibrated;
    for (const auto& shard : shards_) calibrated.push_back(shard->calibrated_on(queries, {}, job));
    return sharded_engine(std::move(calibrated));
  }

  std::vector<float> centroids() const override {
    std::vector<float> shared = shards_.front()->centroids();
    for (const auto& shard : std::span(shards_).subspan(1)) {
      if (shard->centroids() != shared) refuse("has no common lists unless they share a model");
    }
    return shared;
  }

  ListContents read_list(std::size_t list) const override {
    centroids();  // fails unless the lists are common
    ListContents all;
    for (const auto& shard : shards_) {
      const ListContents own = shard->read_list(list);
      all.ids.insert(all.ids.end(), own.ids.begin(), own.ids.end());
      all.vectors.insert(all.vectors.end(), own.vectors.begin(), own.vectors.end());
    }
    return all;
  }

  GroupFill group_fill(const SearchOptions& /*options*/) const override {
    refuse("has no order of rows to match labels to, so it cannot be grouped");
  }
  void write(Sink& /*sink*/, const OptionMap& /*notes*/, Job& /*job*/) const override {
    refuse("cannot be saved as one file: copy the folder");
  }
  std::shared_ptr<const Engine> with_rows(Rows /*rows*/, Ids /*ids*/, Job& /*job*/) const override {
    refuse(kTakesNoRows);
  }
  std::shared_ptr<const Engine> with_sparse_rows(const SparseRows& /*rows*/, Ids /*ids*/,
                                                 Job& /*job*/) const override {
    refuse(kTakesNoRows);
  }

 private:
  static constexpr std::string_view kTakesNoRows = "takes no new rows: build it again";

  // A shard divides a batch among the threads, and a scan even a single query.
  bool is_quicker_side_by_side(std::size_t queries, Job& job) const {
    const SearchKind kind = search_kind();
    const bool walks = kind.walks_graph || kind.reads_sectors;
    return queries < shards_.size() && queries < job.threads() &&
           (walks || shards_.size() >= job.threads());
  }

  // No shard sees another's hits, so each answers just as it would alone.
  void search_each(QueryStates queries, const SearchOptions& options, Job& job,
                   FunctionRef<void(const Engine&, QueryStates, Job&)> search_one) const {
    std::mutex merging;
    const auto search_and_merge = [&](const Engine& shard, Job& own) {
      Scratch<ShardBatch> batch;
      if (queries.size() > 1) batch.discard_after_use();
      const QueryStates states = batch->resize(queries.size());
      for (std::size_t i = 0; i < states.size(); ++i) {
        states[i]->start(queries[i]->query, static_cast<std::size_t>(options.k),
                         options.radius.value_or(kInfinity));
      }
      search_one(shard, states, own);
      const std::scoped_lock lock(merging);
      for (std::size_t i = 0; i < states.size(); ++i) merge(*states[i], *queries[i]);
    };
    if (!is_quicker_side_by_side(queries.size(), job)) {
      for (const auto& shard : shards_) search_and_merge(*shard, job);
      return;
    }
    job.for_each(shards_.size(), [&](std::size_t shard, std::size_t) {
      Job alone(job);
      search_and_merge(*shards_[shard], alone);
    });
  }

  Shards shards_;
};

}  // namespace

std::shared_ptr<const Engine> sharded_engine(Shards shards) {
  return std::make_shared<ShardedEngine>(std::move(shards));
}

}  // namespace nearmost
