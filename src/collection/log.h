#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "collection/folder.h"
#include "nearmost/error.h"

// The write-ahead log: a header, then checksummed records. docs/durability.md has the layout.
namespace nearmost {

inline constexpr std::uint64_t kEmptyLogBytes = 32;

// Tells the files of one segment from those of any other segment or collection.
std::uint64_t segment_identity(std::uint64_t collection_id, std::uint64_t segment_number);

struct LogEnd {
  std::uint64_t last_change = 0;  // where it ends
  std::uint64_t file_bytes = 0;
  bool is_torn = false;
};

// Hands each record's payload to `take`, up to a torn tail. Damage before `synced_bytes`, or before
// what any later record knows to have been synced, is data_loss.
LogEnd replay_log(const Input& input, std::uint64_t identity, std::uint64_t synced_bytes,
                  FunctionRef<void(SharedBytes)> take);

// Safe for concurrent use. After one failure every call fails, since the file's state is unknown.
class Log {
 public:
  // Starts a log, and syncs it.
  Log(const Folder& folder, std::uint64_t number, std::uint64_t identity);
  // Continues one whose changes have all been synced.
  Log(const Folder& folder, std::uint64_t number, std::uint64_t identity, const LogEnd& end);

  // Each part is padded to 8 bytes. Returns where the record ends.
  std::uint64_t append(std::span<const std::span<const std::byte>> parts);
  std::uint64_t last_change() const;
  // Threads that wait here together share one sync.
  void sync_through(std::uint64_t offset);

 private:
  void write_record(std::span<const std::span<const std::byte>> parts);
  void unless_failed(FunctionRef<void()> step);

  std::unique_ptr<WritableFile> file_;
  std::uint64_t identity_;
  std::condition_variable sync_ended_;
  mutable std::mutex mutex_;  // guards what follows
  bool is_syncing_ = false;
  std::vector<std::byte> record_;
  std::uint64_t size_ = 0;
  std::uint64_t last_change_ = 0;
  std::uint64_t synced_ = 0;
  std::optional<Error> failure_;
};

}  // namespace nearmost
