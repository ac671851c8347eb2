#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "io/cache.h"

namespace nearmost {

// The checked pages that were used last, of any number of files. Safe for concurrent use.
class SectorCache {
 public:
  using Page = Cache<std::vector<std::byte>>::Pointer;

  explicit SectorCache(std::uint64_t bytes) : bytes_(bytes), pages_(bytes) {}

  // The first of `count` keys that no one else has.
  std::uint64_t reserve_keys(std::uint64_t count) { return next_key_.fetch_add(count); }

  Page find(std::uint64_t key, std::size_t size) {
    return size <= bytes_ ? pages_.find(key) : nullptr;
  }
  void keep(std::uint64_t key, std::span<const std::byte> page);

 private:
  std::uint64_t bytes_;
  Cache<std::vector<std::byte>> pages_;
  std::atomic<std::uint64_t> next_key_ = 0;
};

}  // namespace nearmost
