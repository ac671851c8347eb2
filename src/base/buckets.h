#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace nearmost {

// The indexes of an array of small keys, grouped by key and otherwise in order: a counting sort.
class Buckets {
 public:
  Buckets(std::span<const std::uint32_t> keys, std::size_t bucket_count)
      : ends_(bucket_count), indexes_(keys.size()) {
    for (const std::uint32_t key : keys) ++ends_[key];
    std::uint32_t total = 0;
    for (std::uint32_t& end : ends_) total += std::exchange(end, total);
    for (std::size_t i = 0; i < keys.size(); ++i) indexes_[ends_[keys[i]]++] = i;
  }

  std::size_t count() const { return ends_.size(); }
  std::size_t start_of(std::size_t bucket) const { return bucket == 0 ? 0 : ends_[bucket - 1]; }
  std::span<const std::uint32_t> all() const { return indexes_; }

  std::span<const std::uint32_t> operator[](std::size_t bucket) const {
    return all().first(ends_[bucket]).subspan(start_of(bucket));
  }
  std::span<std::uint32_t> operator[](std::size_t bucket) {
    return std::span(indexes_).first(ends_[bucket]).subspan(start_of(bucket));
  }

 private:
  std::vector<std::uint32_t> ends_;
  std::vector<std::uint32_t> indexes_;
};

}  // namespace nearmost
