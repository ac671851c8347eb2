#include "nearmost/collection.h"

#include <set>

#include "collection/fusion.h"
#include "collection/handle.h"
#include "collection/searcher.h"
#include "collection/whole_folder.h"
#include "collection/writes.h"
#include "index/option_reader.h"

namespace nearmost {

Collection Collection::create(const std::filesystem::path& folder, Schema schema,
                              const CollectionOptions& options) {
  return operation("create", [&] {
    if (options.read_only) reject("a new collection cannot be read_only");
    const Folder home(folder, options.file_system, options.max_buffer_size);
    if (schema.name.empty()) schema.name = home.path().filename();
    const Snapshot empty{.layout = std::make_shared<Layout>(std::move(schema))};
    std::shared_ptr<void> lock = home.claim();
    write_collection(home, empty, {});
    auto state = std::make_unique<State>(home, std::move(lock), options, Context{});
    state->store.check_takes_changes();
    return Collection(std::move(state));
  });
}

Collection Collection::open(const std::filesystem::path& folder, const CollectionOptions& options,
                            const Context& context) {
  return operation("open", [&] {
    const Folder home(folder, options.file_system, options.max_buffer_size);
    std::shared_ptr<void> lock;
    if (!options.read_only) {
      // Locking makes a file, which must not happen in a folder that is not a collection.
      Manifest::read(home);
      lock = home.lock();
    }
    return Collection(std::make_unique<State>(home, std::move(lock), options, context));
  });
}

Collection::Collection(std::unique_ptr<State> state) : state_(std::move(state)) {}
Collection::Collection(Collection&&) noexcept = default;

Collection& Collection::operator=(Collection&& other) noexcept {
  Collection closed_on_return(std::move(other));
  state_.swap(closed_on_return.state_);
  return *this;
}

Collection::~Collection() {
  if (!state_) return;
  if (state_->is_inherited()) {
    // Its threads and its lock are the parent's.
    [[maybe_unused]] const State* abandoned = state_.release();
    return;
  }
  try {
    state_->close(false);
  } catch (...) {
    return;
  }
}

Collection::State& Collection::state() const {
  if (!state_) fail(ErrorCode::failed_precondition, "the collection has been moved from");
  return *state_;
}

Schema Collection::schema() const {
  return operation("schema", [&] { return state().snapshot()->layout->schema(); });
}

std::uint64_t Collection::size() const {
  return operation("size", [&] { return state().snapshot()->live_count(); });
}

CollectionStats Collection::stats() const {
  return operation("stats", [&] {
    CollectionStats stats = stats_of(*state().snapshot());
    stats.rebuilt_indexes = state_->upkeep.rebuilt_indexes();
    if (!state_->is_inherited()) stats.background_error = state_->upkeep.failure();
    return stats;
  });
}

Batch Collection::batch(std::size_t rows) const {
  return operation("batch", [&] {
    return Batch(std::make_unique<BatchData>(state().snapshot()->layout, rows));
  });
}

Batch Collection::batch(std::span<const Document> documents) const {
  std::set<std::string_view> names;
  for (const Document& document : documents) {
    for (const auto& [name, value] : document) names.insert(name);
  }
  Batch all = batch(documents.size());
  for (const std::string_view name : names) {
    all.set(name, [&](std::size_t row, Value& value) {
      const auto found = documents[row].find(name);
      if (found != documents[row].end()) value = found->second;
      return found != documents[row].end();
    });
  }
  return all;
}

WriteResult Collection::insert(const Batch& batch) {
  return operation("insert", [&] { return state().write(batch, WriteKind::insert); });
}

WriteResult Collection::upsert(const Batch& batch) {
  return operation("upsert", [&] { return state().write(batch, WriteKind::upsert); });
}

WriteResult Collection::update(const Batch& batch) {
  return operation("update", [&] { return state().write(batch, WriteKind::update); });
}

WriteResult Collection::remove(const Batch& batch) {
  return operation("delete", [&] { return state().write(batch, WriteKind::remove); });
}

WriteResult Collection::remove(std::span<const Value> keys) {
  return remove(batch(keys.size()).set("key", keys));
}

std::uint64_t Collection::delete_by_filter(const Where& where) {
  std::uint64_t count = 0;
  operation("delete_by_filter", [&] {
    state().write([&](Store::Turn& turn) { count = delete_matches(turn, where); });
  });
  return count;
}

Records Collection::fetch(std::span<const Value> keys, const Projection& projection) const {
  return operation("fetch", [&] {
    const Reader reader(state().snapshot(), {}, projection);
    std::vector<Place> places;
    places.reserve(keys.size());
    for (const Value& key : keys) places.push_back(reader.find(key).value_or(Records::kNowhere));
    return reader.records(std::move(places));
  });
}

Scan Collection::scan(const Where& where, const Projection& projection) const {
  return operation("scan", [&]() -> Scan {
    return [reader = Reader(state().snapshot(), where, projection),
            next = Place{0}](std::size_t most) mutable {
      std::vector<Place> places = operation("scan", [&] { return reader.places_from(next, most); });
      if (!places.empty()) next = places.back() + 1;
      return reader.records(std::move(places));
    };
  });
}

std::vector<Matches> Collection::query(const Search& search, const Where& where,
                                       const Projection& projection, const Context& context) const {
  std::vector<Matches> results;
  operation("query", [&] {
    state().read(where, projection, [&](Reader& reader) {
      results = run_query(reader, search, state_->limited(context));
    });
  });
  return results;
}

std::vector<MatchGroup> Collection::group_by_query(const Search& search, const GroupBy& group_by,
                                                   const Where& where, const Projection& projection,
                                                   const Context& context) const {
  std::vector<MatchGroup> groups;
  operation("group_by_query", [&] {
    state().read(where, projection, [&](Reader& reader) {
      groups = Searcher(reader, search, state_->limited(context)).groups(group_by);
    });
  });
  return groups;
}

Fused Collection::multi_query(std::span<const Branch> branches, const Fusion& fusion,
                              const Where& where, const Projection& projection,
                              const Context& context) const {
  Fused fused;
  operation("multi_query", [&] {
    state().read(where, projection, [&](Reader& reader) {
      fused = run_multi_query(reader, branches, fusion, state_->limited(context));
    });
  });
  return fused;
}

void Collection::flush(const Context& context) {
  operation("flush",
            [&] { state().change([&] { state_->upkeep.flush(state_->limited(context)); }); });
}

void Collection::optimize(const Context& context) {
  operation("optimize",
            [&] { state().change([&] { state_->upkeep.optimize(state_->limited(context)); }); });
}

void Collection::create_index(std::string_view field, const BuildOptions& options,
                              const Context& context) {
  operation("create_index", [&] {
    state().change([&] {
      if (!OptionReader(options.values).text("type")) reject("the index type is required");
      state_->upkeep.change_index(field, options.values, state_->limited(context));
    });
  });
}

void Collection::drop_index(std::string_view field, const Context& context) {
  operation("drop_index", [&] {
    state().change([&] { state_->upkeep.change_index(field, {}, state_->limited(context)); });
  });
}

void Collection::add_field(Field field) {
  operation("add_field",
            [&] { state().change([&] { state_->upkeep.add_field(std::move(field)); }); });
}

void Collection::refresh(const Context& context) {
  operation("refresh", [&] { state().refresh(context); });
}

void Collection::verify(const Context& context) const {
  operation("verify", [&] {
    state().snapshot();
    verify_folder(state_->store.folder(), state_->limited(context));
  });
}

void Collection::backup(const std::filesystem::path& folder, const Context& context) const {
  operation("backup", [&] {
    const SnapshotPtr current = state().snapshot();
    const Folder target(folder, state_->store.folder().file_system());
    const std::shared_ptr<void> lock = target.claim();
    write_collection(target, *current, state_->limited(context));
  });
}

void Collection::close() {
  operation("close", [&] { state().close(false); });
}

void Collection::destroy() {
  operation("destroy", [&] {
    state().check_writable();
    state_->close(true);
  });
}

}  // namespace nearmost
