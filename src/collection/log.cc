#include "collection/log.h"

#include <array>

#include "io/checksum.h"

namespace nearmost {
namespace {

constexpr std::size_t kAlignment = 8;
constexpr std::size_t kMostKeptRecordBytes = std::size_t{8} << 20;

template <class Header>
std::uint64_t checksum_of(const Header& header, std::uint64_t seed) {
  return checksum(std::as_bytes(std::span(&header, 1)).first(offsetof(Header, own_checksum)), seed);
}

struct FileHeader {
  std::array<char, 8> magic = {'N', 'E', 'A', 'R', 'M', 'L', 'O', 'G'};
  std::uint64_t version = kCollectionVersion;
  std::uint64_t identity = 0;
  std::uint64_t own_checksum = 0;
};

static_assert(sizeof(FileHeader) == kEmptyLogBytes);

// A record without a payload marks a sync, so that damage to the last change is not taken for a
// torn tail.
struct RecordHeader {
  std::uint64_t payload_bytes = 0;
  std::uint64_t synced_before = 0;  // how much of the file was durable when this was written
  std::uint64_t payload_checksum = 0;
  std::uint64_t own_checksum = 0;  // seeded with the log's identity plus the record's offset
};

std::optional<RecordHeader> header_at(std::span<const std::byte> file, std::uint64_t offset,
                                      std::uint64_t identity) {
  if (file.size() - offset < sizeof(RecordHeader)) return std::nullopt;
  const auto header = load<RecordHeader>(&file[offset]);
  if (header.own_checksum != checksum_of(header, identity + offset)) return std::nullopt;
  return header;
}

bool was_synced(std::span<const std::byte> file, std::uint64_t offset, std::uint64_t identity) {
  for (std::uint64_t later = offset + kAlignment; later < file.size(); later += kAlignment) {
    const auto header = header_at(file, later, identity);
    if (header && header->synced_before > offset) return true;
  }
  return false;
}

}  // namespace

std::uint64_t segment_identity(std::uint64_t collection_id, std::uint64_t segment_number) {
  return checksum(std::as_bytes(std::span(&segment_number, 1)), collection_id);
}

LogEnd replay_log(const Input& input, std::uint64_t identity, std::uint64_t synced_bytes,
                  FunctionRef<void(SharedBytes)> take) {
  const auto first = load<FileHeader>(input.fetch(Extent{0, sizeof(FileHeader)}).bytes.data());
  if (first.own_checksum != checksum_of(first, 0)) input.damaged("its header fails its checksum");
  check_version(input.name(), first.version);
  if (first.identity != identity) input.damaged("it is the log of another segment");

  const SharedBytes file = input.fetch(Extent{0, input.size().value_or(0)});
  LogEnd end{.last_change = sizeof(FileHeader), .file_bytes = file.bytes.size()};
  std::uint64_t offset = sizeof(FileHeader);
  while (const auto header = header_at(file.bytes, offset, identity)) {
    const std::uint64_t start = offset + sizeof(RecordHeader);
    if (header->payload_bytes > end.file_bytes - start) break;
    const SharedBytes payload = file.slice(start, header->payload_bytes);
    if (checksum(payload.bytes) != header->payload_checksum) break;
    offset = start + header->payload_bytes;
    if (payload.bytes.empty()) continue;
    take(payload);
    end.last_change = offset;
  }
  if (offset < synced_bytes || was_synced(file.bytes, offset, identity)) {
    input.damaged("the synced record at byte {} is cut short or fails its checksum", offset);
  }
  end.is_torn = offset != end.file_bytes;
  return end;
}

Log::Log(const Folder& folder, std::uint64_t number, std::uint64_t identity)
    : file_(folder.file_system()->create(folder / file_name(number, FileKind::log))),
      identity_(identity) {
  FileHeader header{.identity = identity};
  header.own_checksum = checksum_of(header, 0);
  file_->write(std::as_bytes(std::span(&header, 1)));
  file_->sync();
  size_ = last_change_ = synced_ = sizeof header;
}

Log::Log(const Folder& folder, std::uint64_t number, std::uint64_t identity, const LogEnd& end)
    : file_(folder.file_system()->append(folder / file_name(number, FileKind::log))),
      identity_(identity),
      size_(end.file_bytes),
      last_change_(end.last_change),
      synced_(end.last_change) {}

void Log::unless_failed(FunctionRef<void()> step) {
  if (failure_) throw Error(*failure_);
  try {
    step();
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

void Log::write_record(std::span<const std::span<const std::byte>> parts) {
  record_.assign(sizeof(RecordHeader), std::byte{0});
  for (const auto part : parts) {
    record_.insert(record_.end(), part.begin(), part.end());
    record_.resize(round_up(record_.size(), kAlignment));
  }
  const auto payload = std::span(record_).subspan(sizeof(RecordHeader));
  RecordHeader header{payload.size(), synced_, checksum(payload)};
  header.own_checksum = checksum_of(header, identity_ + size_);
  store(header, record_.data());
  unless_failed([&] { file_->write(record_); });
  size_ += record_.size();
  if (record_.capacity() > kMostKeptRecordBytes) record_ = std::vector<std::byte>();
}

std::uint64_t Log::append(std::span<const std::span<const std::byte>> parts) {
  const std::scoped_lock lock(mutex_);
  write_record(parts);
  return last_change_ = size_;
}

std::uint64_t Log::last_change() const {
  const std::scoped_lock lock(mutex_);
  return last_change_;
}

void Log::sync_through(std::uint64_t offset) {
  std::unique_lock lock(mutex_);
  // Writers whom a sync has covered leave at once, and so are back in time to share the next.
  sync_ended_.wait(lock, [&] { return synced_ >= offset || !is_syncing_; });
  if (synced_ >= offset) return;
  if (failure_) throw Error(*failure_);
  const std::uint64_t reached = size_;
  const auto end_sync = [&] {
    lock.lock();
    is_syncing_ = false;
    sync_ended_.notify_all();
  };
  is_syncing_ = true;
  lock.unlock();
  try {
    file_->sync();
  } catch (const Error& error) {
    end_sync();
    failure_ = error;
    throw;
  } catch (...) {
    end_sync();
    throw;
  }
  end_sync();
  synced_ = reached;
  try {
    write_record({});
  } catch (const Error&) {
    return;  // The changes are durable. The next append reports the failure.
  }
}

}  // namespace nearmost
