#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collection/change.h"
#include "collection/load.h"
#include "nearmost/collection.h"

namespace nearmost {

// Holds a collection's current state, and makes each new state durable before readers see it.
// Safe for concurrent use.
class Store {
 public:
  class Turn;
  class Drafts;

  Store(Folder folder, Loaded loaded, const CollectionOptions& options);

  const Folder& folder() const { return folder_; }
  bool is_read_only() const { return is_read_only_; }
  // Null once closed.
  SnapshotPtr snapshot() const;
  // Whether queries are coming, for which a new index is worth loading in advance.
  bool is_searched() const { return is_searched_; }
  void note_search() {
    if (!is_searched_) is_searched_ = true;
  }

  // Runs `body` as the only writer. The next writer starts while this one waits for its sync.
  void exclusively(FunctionRef<void(Turn&)> body);
  // Removes the files that a crash left behind. Nothing else may be running.
  void sweep();
  // Refuses every later change, for this reason.
  void refuse_changes(std::string_view reason);
  bool refuses_changes() const;
  void check_takes_changes() const;
  // Lets go of every file, having first synced the log and recorded its length if `keep` is set.
  // No change may be in progress.
  void close(bool keep);

 private:
  void sync(Log& log, std::uint64_t offset);
  void publish(SnapshotPtr state);
  // Runs a step after whose failure the disk's state is unknown.
  void irrevocably(FunctionRef<void()> step);

  Folder folder_;
  bool is_read_only_;
  std::optional<std::uint64_t> sync_every_;
  std::atomic<std::uint64_t> next_file_;
  std::atomic<bool> is_searched_ = false;

  std::mutex writing_;  // guards this group
  SnapshotPtr head_;    // ahead of `published_` while a sync is awaited
  std::shared_ptr<Log> log_;
  std::uint64_t generation_;
  std::uint64_t unsynced_documents_ = 0;
  bool has_logged_since_commit_ = false;

  mutable std::mutex mutex_;  // guards this group, and is held only briefly
  SnapshotPtr published_;
  std::set<std::string> current_files_;
  std::string refusal_;
};

// The right to change a store.
class Store::Turn {
 public:
  // Holds until the next change.
  const Snapshot& head() const { return *store_.head_; }

  // How many documents the open segment has room for, after starting another if it is full.
  std::size_t make_room();
  // Logs and applies a change for which there is room.
  void append(Change change);
  // Makes `next` current in the manifest, and removes the files that it no longer needs. On a
  // read-only handle it changes only the memory.
  void commit(Snapshot next);
  // The same, with a new open segment at its end.
  void commit_with_new_segment(Snapshot next);
  // Starts a new open segment, unless this one has had no change.
  void freeze_open_segment();

 private:
  friend class Store;
  explicit Turn(Store& store) : store_(store) {}

  bool is_full() const;
  void advance_to(Snapshot next);

  Store& store_;
};

// Files being written for a commit. Those that it has not made current are removed with this.
class Store::Drafts {
 public:
  explicit Drafts(Store& store) : store_(store) {}
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  ~Drafts();

  // Returns the number for a new file.
  std::uint64_t add(FileKind kind) { return add(kind, store_.next_file_++); }
  std::uint64_t add(FileKind kind, std::uint64_t number);

 private:
  Store& store_;
  std::vector<std::string> names_;
};

}  // namespace nearmost
