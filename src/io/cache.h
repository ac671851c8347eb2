#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace nearmost {

// Shared values under one memory budget, dropping the least recently used. A value that is dropped
// lives on with whoever still holds it. Safe for concurrent use.
template <class Value>
class Cache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit Cache(std::uint64_t budget) : budget_(budget) {}

  Pointer find(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    // Order matters only to a cache that may soon have to drop something.
    if (used_ > budget_ / 2) by_age_.splice(by_age_.end(), by_age_, found->second);
    return found->second->value;
  }

  // Starts fetching what find() will read for these items' keys. Its atomic steps would take those
  // cache misses one by one.
  template <class Items, class KeyOf>
  void warm(const Items& items, const KeyOf& key_of) {
    const std::scoped_lock lock(mutex_);
    for (const auto& item : items) {
      const auto found = places_.find(key_of(item));
      if (found == places_.end()) continue;
      // The count of owners lies just before a value from make_shared.
      __builtin_prefetch(reinterpret_cast<const char*>(found->second->value.get()) - 16);
      __builtin_prefetch(found->second->value.get());
    }
  }

  // Replaces what the key held. A value larger than the budget is not kept.
  void insert(std::uint64_t key, Pointer value, std::size_t bytes) {
    bytes += kEntryOverhead;
    if (bytes > budget_) return;
    // Declared before the lock, so that dropped values are freed after it is released.
    std::list<Entry> dropped;
    std::list<Entry> added{{key, std::move(value), bytes}};
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = places_.try_emplace(key, added.begin());
    if (!is_new) {
      used_ -= place->second->bytes;
      dropped.splice(dropped.end(), by_age_, std::exchange(place->second, added.begin()));
    }
    by_age_.splice(by_age_.end(), added);
    used_ += bytes;
    while (used_ > budget_) {
      used_ -= by_age_.front().bytes;
      places_.erase(by_age_.front().key);
      dropped.splice(dropped.end(), by_age_, by_age_.begin());
    }
  }

  std::uint64_t free_bytes() {
    const std::scoped_lock lock(mutex_);
    return budget_ - used_;
  }

  static constexpr std::size_t kEntryOverhead = 128;

 private:
  struct Entry {
    std::uint64_t key;
    Pointer value;
    std::size_t bytes;
  };

  std::mutex mutex_;
  std::uint64_t budget_;
  std::uint64_t used_ = 0;
  std::list<Entry> by_age_;
  std::unordered_map<std::uint64_t, typename std::list<Entry>::iterator> places_;
};

}  // namespace nearmost
