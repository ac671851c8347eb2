#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/random.h"
#include "nearmost/file_system.h"

namespace nearmost::test {

enum class Fault : std::uint8_t {
  power_cut,  // that step and every later one fail, until restart()
  full_disk,  // from that step on nothing can be written or synced, until repair()
  one_error,  // only that step fails
};

// A file system in memory that knows what has been synced. Each call that changes it is a step.
class SimulatedDisk final : public FileSystem {
 public:
  explicit SimulatedDisk(std::uint64_t seed = 1) : random_(seed) {}

  // Counts steps from now on.
  void fail_at(std::size_t step, Fault fault);
  bool has_failed() const;
  void repair();
  // Loses power. Of what was not synced, any sector and any change of a name may survive.
  void restart();
  // An equal disk, with the same changes unsynced.
  std::shared_ptr<SimulatedDisk> copy(std::uint64_t seed) const;

  std::size_t syncs() const;
  // Runs at the start of each file's sync, without any lock.
  std::function<void()> before_sync;

  std::unique_ptr<WritableFile> create(const Path& file) override;
  std::unique_ptr<WritableFile> append(const Path& file) override;
  std::shared_ptr<const RangeReader> read(const Path& file) override;
  void rename(const Path& from, const Path& to) override;
  void remove(const Path& path) override;
  void create_folder(const Path& /*folder*/) override {}
  std::vector<std::string> list(const Path& folder) override;
  void sync_folder(const Path& folder) override;
  std::shared_ptr<void> try_lock(const Path& file) override;

 private:
  class Handle;

  struct Contents {
    std::vector<std::byte> cached;
    std::vector<std::byte> durable;
  };

  // Atomically removes one name, gives a file another, or both.
  struct Renaming {
    Path removed;
    Path added;
    std::size_t file = 0;

    void apply(std::map<Path, std::size_t>& names) const;
  };

  bool step_fails(bool needs_space);
  void step(bool needs_space);
  std::size_t find(const Path& path) const;
  void change(Renaming renaming);

  mutable std::mutex mutex_;
  Random random_;
  std::vector<Contents> files_;
  std::map<Path, std::size_t> names_;
  std::map<Path, std::size_t> durable_names_;
  std::vector<Renaming> unsynced_;
  std::map<Path, std::weak_ptr<void>> locks_;
  Fault fault_ = Fault::one_error;
  std::size_t failing_step_ = SIZE_MAX;
  std::size_t steps_ = 0;
  std::size_t syncs_ = 0;
};

}  // namespace nearmost::test
