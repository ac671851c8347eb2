#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearmost/batch.h"
#include "nearmost/context.h"
#include "nearmost/file_system.h"
#include "nearmost/query.h"
#include "nearmost/schema.h"

namespace nearmost {

struct CollectionOptions {
  bool read_only = false;
  // Unset, the log is synced before each write returns. Otherwise it is synced once this many
  // documents wait, and with 0 only by flush and close.
  std::optional<std::uint64_t> wal_sync_every{};
  // Whether segments are sealed, indexed and merged without being asked.
  bool background = true;
  // The limit for calls that name none; background builds take half. 0 means default_threads().
  std::size_t threads = 0;
  // The size of the one sector cache of all its diskann indexes; 0 means 64 MiB.
  std::uint64_t max_buffer_size = 0;
  // Null means the local one.
  std::shared_ptr<FileSystem> file_system{};
};

struct CollectionStats {
  std::uint64_t document_count = 0;
  std::uint64_t immutable_segments = 0;
  std::uint64_t mutable_documents = 0;  // live, and not yet in a sealed segment
  std::uint64_t deleted_documents = 0;  // not yet reclaimed
  std::uint64_t storage_memory_bytes = 0;
  // For each indexed field, the share of live documents that its index covers.
  std::map<std::string, double> index_completeness;
  // Indexes that this handle found missing, stale or damaged, and built again.
  std::uint64_t rebuilt_indexes = 0;
  // Why background work last stopped short; empty once it has succeeded again.
  std::string background_error;
};

// Yields the documents of one state by ascending doc_id, up to `most` a call, and then none.
using Scan = std::function<Records(std::size_t most)>;

// A durable folder of documents. Any number of threads may call it at once, and each read sees one
// consistent state. After a failure to write or sync the log, changes are refused until reopen.
class Collection {
 public:
  static Collection create(const std::filesystem::path& folder, Schema schema,
                           const CollectionOptions& options = {});
  static Collection open(const std::filesystem::path& folder, const CollectionOptions& options = {},
                         const Context& context = {});

  Collection(Collection&&) noexcept;
  Collection& operator=(Collection&&) noexcept;
  // Closes it. Call close() to learn of a failure.
  ~Collection();

  Schema schema() const;
  std::uint64_t size() const;
  CollectionStats stats() const;

  Batch batch(std::size_t rows) const;
  Batch batch(std::span<const Document> documents) const;
  // Each applies its items in order. One that fails changes nothing and does not stop the rest.
  WriteResult insert(const Batch& batch);
  WriteResult upsert(const Batch& batch);
  WriteResult update(const Batch& batch);
  // Uses only the batch's keys.
  WriteResult remove(const Batch& batch);
  WriteResult remove(std::span<const Value> keys);
  std::uint64_t delete_by_filter(const Where& where);

  Records fetch(std::span<const Value> keys, const Projection& projection = {}) const;
  Scan scan(const Where& where = {}, const Projection& projection = {}) const;
  // One Matches for each query of the target.
  std::vector<Matches> query(const Search& search, const Where& where = {},
                             const Projection& projection = {}, const Context& context = {}) const;
  std::vector<MatchGroup> group_by_query(const Search& search, const GroupBy& group_by,
                                         const Where& where = {}, const Projection& projection = {},
                                         const Context& context = {}) const;
  Fused multi_query(std::span<const Branch> branches, const Fusion& fusion = {},
                    const Where& where = {}, const Projection& projection = {},
                    const Context& context = {}) const;

  // These are durable on return, and atomic.
  void flush(const Context& context = {});
  void optimize(const Context& context = {});
  // A vector index keeps the field's metric unless `options` names one.
  void create_index(std::string_view field, const BuildOptions& options,
                    const Context& context = {});
  void drop_index(std::string_view field, const Context& context = {});
  // It must be nullable.
  void add_field(Field field);

  // Moves a read-only handle to the latest state.
  void refresh(const Context& context = {});
  // Reads every file afresh, and throws ErrorCode::data_loss naming the first damaged one.
  void verify(const Context& context = {}) const;
  // Copies the current state into a new or empty folder, while writes go on.
  void backup(const std::filesystem::path& folder, const Context& context = {}) const;

  // Waits for changes in progress on other threads. It may be repeated.
  void close();
  // Closes it and removes its files, and then the folder if that is empty.
  void destroy();

 private:
  struct State;
  explicit Collection(std::unique_ptr<State> state);
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace nearmost
