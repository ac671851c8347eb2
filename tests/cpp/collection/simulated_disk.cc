#include "collection/simulated_disk.h"

#include <algorithm>

#include "allocations.h"
#include "base/fail.h"

namespace nearmost::test {
namespace {

// Far smaller than a real one, so that it tears small records too.
constexpr std::size_t kSectorBytes = 64;

[[noreturn]] void fail_step() { fail(ErrorCode::resource_exhausted, "the simulated disk failed"); }

}  // namespace

class SimulatedDisk::Handle final : public WritableFile {
 public:
  Handle(SimulatedDisk& disk, std::size_t file) : disk_(disk), file_(file) {}

  void write(std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(disk_.mutex_);
    const bool fails = disk_.step_fails(true);
    if (fails) bytes = bytes.first(disk_.random_.below(bytes.size() + 1));
    std::vector<std::byte>& cached = disk_.files_[file_].cached;
    cached.insert(cached.end(), bytes.begin(), bytes.end());
    if (fails) fail_step();
  }

  void sync() override {
    std::unique_lock lock(disk_.mutex_);
    const std::size_t written = disk_.files_[file_].cached.size();
    lock.unlock();
    if (disk_.before_sync) disk_.before_sync();
    lock.lock();
    ++disk_.syncs_;
    auto& [cached, durable] = disk_.files_[file_];
    if (disk_.step_fails(true)) {
      // As Linux does, it marks the pages clean: they can be read, but no sync will write them.
      if (disk_.fault_ != Fault::power_cut) durable.resize(written);
      fail_step();
    }
    durable.insert(durable.end(), cached.data() + durable.size(), cached.data() + written);
  }

 private:
  SimulatedDisk& disk_;
  std::size_t file_;
};

void SimulatedDisk::Renaming::apply(std::map<Path, std::size_t>& names) const {
  names.erase(removed);
  if (!added.empty()) names[added] = file;
}

void SimulatedDisk::fail_at(std::size_t step, Fault fault) {
  const std::scoped_lock lock(mutex_);
  steps_ = 0;
  failing_step_ = step;
  fault_ = fault;
}

bool SimulatedDisk::has_failed() const {
  const std::scoped_lock lock(mutex_);
  return steps_ > failing_step_;
}

void SimulatedDisk::repair() { fail_at(SIZE_MAX, Fault::one_error); }

void SimulatedDisk::restart() {
  repair();
  const std::scoped_lock lock(mutex_);
  for (auto& [cached, durable] : files_) {
    const std::size_t synced = durable.size();
    const std::size_t unsynced = cached.size() - synced;
    cached.resize(synced + (random_.below(3) == 0 ? unsynced : random_.below(unsynced + 1)));
    std::ranges::copy(durable, cached.begin());
    const bool has_holes = random_.below(2) == 0;
    for (std::size_t at = synced; has_holes && at < cached.size(); at += kSectorBytes) {
      if (random_.below(4) != 0) continue;
      std::fill_n(&cached[at], std::min(kSectorBytes, cached.size() - at), std::byte{0});
    }
    durable = cached;
  }
  for (const Renaming& renaming : std::exchange(unsynced_, {})) {
    if (random_.below(2) == 0) renaming.apply(durable_names_);
  }
  names_ = durable_names_;
}

std::shared_ptr<SimulatedDisk> SimulatedDisk::copy(std::uint64_t seed) const {
  const std::scoped_lock lock(mutex_);
  auto other = std::make_shared<SimulatedDisk>(seed);
  other->files_ = files_;
  other->names_ = names_;
  other->durable_names_ = durable_names_;
  other->unsynced_ = unsynced_;
  return other;
}

std::size_t SimulatedDisk::syncs() const {
  const std::scoped_lock lock(mutex_);
  return syncs_;
}

bool SimulatedDisk::step_fails(bool needs_space) {
  const std::size_t step = steps_++;
  if (fault_ == Fault::one_error) return step == failing_step_;
  return step >= failing_step_ && (needs_space || fault_ == Fault::power_cut);
}

void SimulatedDisk::step(bool needs_space) {
  if (step_fails(needs_space)) fail_step();
}

std::size_t SimulatedDisk::find(const Path& path) const {
  const auto found = names_.find(path);
  if (found == names_.end()) fail(ErrorCode::not_found, "there is no '{}'", path.string());
  return found->second;
}

void SimulatedDisk::change(Renaming renaming) {
  const Exposed atomic(false);
  renaming.apply(names_);
  unsynced_.push_back(std::move(renaming));
}

std::unique_ptr<WritableFile> SimulatedDisk::create(const Path& file) {
  const Exposed atomic(false);
  const std::scoped_lock lock(mutex_);
  step(true);
  change({{}, file, files_.size()});
  files_.emplace_back();
  return std::make_unique<Handle>(*this, find(file));
}

std::unique_ptr<WritableFile> SimulatedDisk::append(const Path& file) {
  const std::scoped_lock lock(mutex_);
  return std::make_unique<Handle>(*this, find(file));
}

std::shared_ptr<const RangeReader> SimulatedDisk::read(const Path& file) {
  const std::scoped_lock lock(mutex_);
  const auto bytes = std::make_shared<std::vector<std::byte>>(files_[find(file)].cached);
  return memory_reader(*bytes, bytes);
}

void SimulatedDisk::rename(const Path& from, const Path& to) {
  const std::scoped_lock lock(mutex_);
  step(true);
  change({from, to, find(from)});
}

void SimulatedDisk::remove(const Path& path) {
  const std::scoped_lock lock(mutex_);
  step(false);
  change({path, {}, find(path)});
}

std::vector<std::string> SimulatedDisk::list(const Path& folder) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [path, file] : names_) {
    if (path.parent_path() == folder) names.push_back(path.filename());
  }
  return names;
}

void SimulatedDisk::sync_folder(const Path& /*folder*/) {
  const Exposed atomic(false);
  const std::scoped_lock lock(mutex_);
  step(true);
  durable_names_ = names_;
  unsynced_.clear();
}

std::shared_ptr<void> SimulatedDisk::try_lock(const Path& file) {
  const std::scoped_lock lock(mutex_);
  if (!locks_[file].expired()) return nullptr;
  auto held = std::make_shared<int>();
  locks_[file] = held;
  return held;
}

}  // namespace nearmost::test
