#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace nearmost {

inline constexpr std::size_t kCacheLine = 64;

enum class Fill : std::uint8_t {
  dense,   // will be written all through, so huge pages pay
  sparse,  // an address range of which little may be written
};

// Zeroed bytes that start on a cache line. A large buffer takes memory only as it is written.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size, Fill fill = Fill::dense);

  std::byte* data() const { return memory_.get(); }
  std::size_t size() const { return memory_ ? memory_.get_deleter().size : 0; }
  std::span<std::byte> bytes() const { return {data(), size()}; }

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data()), size() / sizeof(T)};
  }

 private:
  struct Release {
    std::size_t size;
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Release> memory_;
};

// Hands back what the allocator has kept of freed memory, where that can be asked for.
void release_freed_memory();

// Read-only bytes together with whatever keeps them alive.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  static SharedBytes of(Buffer buffer);

  template <class T>
  static SharedBytes of(std::vector<T> values) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return {std::as_bytes(std::span(*owner)), owner};
  }

  SharedBytes slice(std::size_t offset, std::size_t size) const {
    return {bytes.subspan(offset, size), owner};
  }
};

// Reads and writes a value at any alignment.
template <class T>
T load(const std::byte* from) {
  static_assert(std::is_trivially_copyable_v<T>);
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(const T& value, std::byte* to) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::memcpy(to, &value, sizeof value);
}

template <class T>
std::vector<T> copy_as(std::span<const std::byte> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

// Makes scratch space at least this long, without clearing it again on each use.
template <class T>
T* at_least(std::vector<T>& scratch, std::size_t size) {
  if (scratch.size() < size) scratch.resize(size);
  return scratch.data();
}

// Always inlined: GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void prefetch(const void* address, std::size_t bytes = 1) {
  for (std::size_t offset = 0; offset < bytes; offset += kCacheLine) {
    __builtin_prefetch(static_cast<const char*>(address) + offset);
  }
}

}  // namespace nearmost
