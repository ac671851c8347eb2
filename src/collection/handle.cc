#include "collection/handle.h"

#include <unistd.h>

#include "collection/whole_folder.h"

namespace nearmost {
namespace {

Loaded load_first(const Folder& folder, const Context& context) {
  Job job(context);
  return load_folder(folder, nullptr, job);
}

}  // namespace

Collection::State::State(const Folder& folder, std::shared_ptr<void> folder_lock,
                         const CollectionOptions& options, const Context& context)
    : store(folder, load_first(folder, context), options),
      upkeep(store, options),
      folder_lock_(std::move(folder_lock)),
      process_(getpid()) {
  upkeep.recover(limited(context));
}

Context Collection::State::limited(Context context) const {
  return upkeep.limited(std::move(context));
}

bool Collection::State::is_inherited() const { return getpid() != process_; }

void Collection::State::check_open() const {
  if (is_closed_) fail(ErrorCode::failed_precondition, "the collection is closed");
}

void Collection::State::check_writable() const {
  check_open();
  if (store.is_read_only()) fail(ErrorCode::permission_denied, "the handle is read-only");
  if (is_inherited()) {
    fail(ErrorCode::failed_precondition,
         "this handle was inherited through fork, and only the process that opened it may write");
  }
}

SnapshotPtr Collection::State::snapshot() const {
  SnapshotPtr state = store.snapshot();
  check_open();
  return state;
}

void Collection::State::read(const Where& where, const Projection& projection,
                             FunctionRef<void(Reader&)> body) {
  Reader reader(snapshot(), where, projection);
  store.note_search();
  const auto tell_upkeep = [&] {
    if (reader.needs_upkeep() && !is_inherited()) upkeep.after_slow_query();
  };
  try {
    body(reader);
  } catch (...) {
    tell_upkeep();
    throw;
  }
  tell_upkeep();
}

void Collection::State::change(FunctionRef<void()> body) {
  check_writable();
  const std::shared_lock lock(changing_);
  check_open();
  body();
}

void Collection::State::write(FunctionRef<void(Store::Turn&)> body) {
  change([&] {
    store.exclusively(body);
    upkeep.after_write();
  });
}

WriteResult Collection::State::write(const Batch& batch, WriteKind kind) {
  WriteResult result;
  write([&](Store::Turn& turn) { result = write_batch(turn, batch.data(), kind); });
  return result;
}

void Collection::State::refresh(const Context& context) {
  check_open();
  if (!store.is_read_only()) return;
  if (is_inherited()) {
    fail(ErrorCode::failed_precondition, "this handle was inherited through fork: open another");
  }
  const std::shared_lock lock(changing_);
  const std::scoped_lock one_at_a_time(refreshing_);
  Job job(context);
  Loaded loaded = load_folder(store.folder(), snapshot().get(), job);
  store.exclusively([&](Store::Turn& turn) { turn.commit(std::move(loaded.snapshot)); });
  upkeep.recover(limited(context));
}

void Collection::State::close(bool destroy) {
  const bool was_closed = is_closed_.exchange(true);
  if (is_inherited()) return;
  const std::unique_lock lock(changing_);
  if (was_closed && destroy) check_open();
  if (was_closed) return;
  upkeep.stop();
  const std::shared_ptr<void> released_on_return = std::move(folder_lock_);
  store.close(!destroy);
  if (destroy) remove_collection(store.folder());
}

}  // namespace nearmost
