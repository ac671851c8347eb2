#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

#include "base/thread_budget.h"
#include "collection/lane.h"
#include "collection/store.h"

namespace nearmost {

// Seals, indexes and merges a store's segments, when asked and in the background. The long steps
// work on a snapshot, and take the store's turn only to commit. Safe for concurrent use.
class Upkeep {
 public:
  Upkeep(Store& store, const CollectionOptions& options);

  // Makes a newly opened store writable, and replaces its damaged indexes. If the disk does not
  // allow that, the store can still be read.
  void recover(const Context& context);

  void flush(const Context& context);
  void optimize(const Context& context);
  // Empty options drop the index.
  void change_index(std::string_view field, const OptionMap& options, const Context& context);
  void add_field(Field field);

  // The context with the handle's thread limit, if it has none of its own.
  Context limited(Context context) const { return threads_->limited(std::move(context)); }

  void after_write();
  // Call it when a query has marked an index as damaged or wanted.
  void after_slow_query();
  // Ends the background work for good.
  void stop();

  std::uint64_t rebuilt_indexes() const { return rebuilt_; }
  std::string failure() const;

 private:
  enum class Scope : std::uint8_t { damaged, lasting, all };
  using Lock = std::unique_lock<std::timed_mutex>;

  // A wait that the context can cancel, and that interrupts `rival` meanwhile.
  static Lock wait_for(std::timed_mutex& mutex, const Context& context, Lane* rival = nullptr);
  Context background(std::stop_token stop) const;
  // Makes the background's merge give way.
  Lock take_over_merging(const Context& context);

  void seal_frozen(const Context& context);
  void seal_everything(const Context& context);
  // Needs `merging_`.
  void merge_unindexed(const Context& context);
  void build_indexes(Scope scope, const Context& context);
  void seal_and_grow(Context context);
  void grow_wanted_indexes(const Context& context);
  void index_and_merge(const Context& context);
  void wake(Lane& lane) const;

  Store& store_;
  bool has_background_;
  std::shared_ptr<ThreadBudget> threads_;
  std::atomic<std::uint64_t> rebuilt_ = 0;
  // The first doc_id since the collection was opened or flushed.
  std::atomic<std::uint64_t> first_unflushed_;
  // Taken in this order, and all before the store's turn.
  std::timed_mutex merging_;
  std::timed_mutex indexing_;
  std::timed_mutex sealing_;
  // Two, so that sealing never waits for a long build.
  Lane quick_;
  Lane slow_;
};

}  // namespace nearmost
