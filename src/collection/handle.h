#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "collection/reader.h"
#include "collection/store.h"
#include "collection/upkeep.h"
#include "collection/writes.h"

namespace nearmost {

// Decides which calls a handle takes: by whether it is open, read-only or inherited through fork.
struct Collection::State {
  State(const Folder& folder, std::shared_ptr<void> folder_lock, const CollectionOptions& options,
        const Context& context);

  // These fail if it is closed.
  SnapshotPtr snapshot() const;
  void read(const Where& where, const Projection& projection, FunctionRef<void(Reader&)> body);
  void change(FunctionRef<void()> body);
  void write(FunctionRef<void(Store::Turn&)> body);
  WriteResult write(const Batch& batch, WriteKind kind);
  void refresh(const Context& context);

  Context limited(Context context) const;
  // A forked child has none of the threads, and may have inherited their locks.
  bool is_inherited() const;
  void check_writable() const;
  void close(bool destroy);

  Store store;
  Upkeep upkeep;

 private:
  void check_open() const;

  std::shared_ptr<void> folder_lock_;
  pid_t process_;
  std::atomic<bool> is_closed_ = false;
  // Shared by changes in progress, so that none goes on once the folder's lock is released.
  std::shared_mutex changing_;
  std::mutex refreshing_;
};

}  // namespace nearmost
