#include "collection/store.h"

#include <algorithm>
#include <exception>

namespace nearmost {
namespace {

// Bounds the open segment's memory, and what a reopen must replay.
constexpr std::uint64_t kMostLogBytes = std::uint64_t{64} << 20;

}  // namespace

Store::Store(Folder folder, Loaded loaded, const CollectionOptions& options)
    : folder_(std::move(folder)),
      is_read_only_(options.read_only),
      sync_every_(options.wal_sync_every),
      next_file_(loaded.manifest.next_file),
      generation_(loaded.manifest.generation),
      current_files_(loaded.manifest.file_names()) {
  Snapshot& state = loaded.snapshot;
  if (!is_read_only_ && loaded.clean_end) {
    const std::uint64_t number = state.segments.back()->number;
    log_ = std::make_shared<Log>(folder_, number, segment_identity(state.collection_id, number),
                                 *loaded.clean_end);
    state.has_open_segment = true;
  }
  published_ = head_ = std::make_shared<Snapshot>(std::move(state));
}

SnapshotPtr Store::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return published_;
}

void Store::publish(SnapshotPtr state) {
  const std::scoped_lock lock(mutex_);
  // The old state is released after the lock is.
  if (state->sequence > published_->sequence) published_.swap(state);
}

void Store::exclusively(FunctionRef<void(Turn&)> body) {
  std::unique_lock lock(writing_);
  check_takes_changes();
  std::exception_ptr failure;
  try {
    Turn turn(*this);
    body(turn);
  } catch (...) {
    if (refuses_changes()) throw;
    // What it did before it failed is in the log, and so must be seen.
    failure = std::current_exception();
  }
  const SnapshotPtr state = head_;
  const bool is_due = !sync_every_ || (*sync_every_ != 0 && unsynced_documents_ >= *sync_every_);
  const std::shared_ptr<Log> log = is_due ? log_ : nullptr;
  if (is_due) unsynced_documents_ = 0;
  lock.unlock();
  if (log) sync(*log, state->segments.back()->log_bytes);
  publish(state);
  if (failure) std::rethrow_exception(failure);
}

void Store::sync(Log& log, std::uint64_t offset) {
  irrevocably([&] { log.sync_through(offset); });
}

void Store::irrevocably(FunctionRef<void()> step) {
  try {
    step();
  } catch (const std::exception& error) {
    refuse_changes(error.what());
    throw;
  }
}

void Store::sweep() {
  // The manifest that we read may have been renamed by a process that died before syncing it.
  folder_.sync();
  for (const std::string& name : folder_.names()) {
    if (name == kNextManifestName || (is_data_file(name) && !current_files_.contains(name))) {
      folder_.discard(name);
    }
  }
}

void Store::refuse_changes(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  if (!refusal_.empty()) return;
  refusal_ = "(out of memory)";  // Too short to allocate, so it stands if the next line throws.
  refusal_ = fmt::format("({})", reason);
}

bool Store::refuses_changes() const {
  const std::scoped_lock lock(mutex_);
  return !refusal_.empty();
}

void Store::check_takes_changes() const {
  const std::scoped_lock lock(mutex_);
  if (refusal_.empty()) return;
  fail(ErrorCode::failed_precondition,
       "the collection takes no changes until it is reopened, after an earlier failure {}",
       refusal_);
}

void Store::close(bool keep) {
  const auto let_go = [this] {
    log_.reset();
    head_.reset();
    const std::scoped_lock lock(mutex_);
    published_.reset();
  };
  // A refusal matters here only if acknowledged writes still wait for their sync.
  const bool is_settled = refuses_changes() && !sync_every_;
  try {
    if (keep && has_logged_since_commit_ && !is_settled) {
      exclusively([](Turn& turn) { turn.commit(turn.head()); });
    }
  } catch (...) {
    let_go();
    throw;
  }
  let_go();
}

bool Store::Turn::is_full() const {
  const Segment& open = *head().segments.back();
  return open.rows() >= head().layout->schema().max_docs_per_segment ||
         open.log_bytes >= kMostLogBytes;
}

std::size_t Store::Turn::make_room() {
  if (is_full()) commit_with_new_segment(head());
  return head().layout->schema().max_docs_per_segment - head().segments.back()->rows();
}

void Store::Turn::append(Change change) {
  if (change.rows() == 0 && change.killed.empty()) return;
  change.first_doc_id = head().next_doc_id;
  store_.unsynced_documents_ += std::max(change.rows(), change.killed.size());
  Snapshot next = head();
  next.kill(change.killed);
  store_.irrevocably([&] {
    Segment& open = next.edit(next.segments.size() - 1);
    open.log_bytes = change.append_to(*store_.log_);
    store_.has_logged_since_commit_ = true;
    if (change.rows() != 0) {
      open.table = std::make_shared<Table>(open.table->with_rows(change.columns, next.next_doc_id));
      next.next_doc_id += change.rows();
    }
    advance_to(std::move(next));
  });
  try {
    make_room();
  } catch (const Error&) {
    return;  // This change stands. The next one tries again, and reports the failure.
  }
}

void Store::Turn::commit(Snapshot next) {
  Store& store = store_;
  std::set<std::string> unneeded;
  if (!store.is_read_only_) {
    store.check_takes_changes();
    // The manifest will hold deletions from the log, so their replacements must be durable first.
    if (store.log_) store.sync(*store.log_, store.log_->last_change());
    store.unsynced_documents_ = 0;
    const Manifest manifest = Manifest::of(next, store.generation_ + 1, store.next_file_);
    std::set<std::string> files = manifest.file_names();
    manifest.prepare(store.folder_);
    store.irrevocably([&] {
      Manifest::switch_over(store.folder_);
      std::ranges::set_difference(store.current_files_, files,
                                  std::inserter(unneeded, unneeded.end()));
    });
    ++store.generation_;
    store.has_logged_since_commit_ = false;
    const std::scoped_lock lock(store.mutex_);
    store.current_files_.swap(files);
  }
  store.irrevocably([&] { advance_to(std::move(next)); });
  store.publish(store.head_);
  for (const std::string& name : unneeded) store.folder_.discard(name);
}

void Store::Turn::commit_with_new_segment(Snapshot next) {
  Drafts drafts(store_);
  const auto open = std::make_shared<Segment>();
  open->number = drafts.add(FileKind::log);
  open->add_slots(*next.layout);
  auto log = std::make_shared<Log>(store_.folder_, open->number,
                                   segment_identity(next.collection_id, open->number));
  open->log_bytes = log->last_change();
  next.segments.push_back(open);
  next.has_open_segment = true;
  commit(std::move(next));
  store_.log_ = std::move(log);
}

void Store::Turn::freeze_open_segment() {
  if (head().segments.back()->log_bytes > kEmptyLogBytes) commit_with_new_segment(head());
}

void Store::Turn::advance_to(Snapshot next) {
  next.sequence = head().sequence + 1;
  store_.head_ = std::make_shared<Snapshot>(std::move(next));
}

std::uint64_t Store::Drafts::add(FileKind kind, std::uint64_t number) {
  names_.push_back(file_name(number, kind));
  return number;
}

Store::Drafts::~Drafts() {
  for (const std::string& name : names_) {
    std::unique_lock lock(store_.mutex_);
    // After a failed switch, the manifest on disk may name it.
    if (!store_.refusal_.empty() || store_.current_files_.contains(name)) continue;
    lock.unlock();
    store_.folder_.discard(name);
  }
}

}  // namespace nearmost
