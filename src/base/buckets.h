#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace nearmost {

// A stable counting sort of `count` items, which calls put(item, place) for each. `ends` has a zero
// for each key, and is left with the place after that key's last item.
template <class KeyOf, class Put>
void sort_by_counting(std::size_t count, std::span<std::uint32_t> ends, const KeyOf& key_of,
                      const Put& put) {
  for (std::size_t item = 0; item < count; ++item) ++ends[key_of(item)];
  std::uint32_t total = 0;
  for (std::uint32_t& end : ends) total += std::exchange(end, total);
  for (std::size_t item = 0; item < count; ++item) put(item, ends[key_of(item)]++);
}

// The indexes of an array of small keys, grouped by key and otherwise in order.
class Buckets {
 public:
  Buckets(std::span<const std::uint32_t> keys, std::size_t bucket_count)
      : ends_(bucket_count), indexes_(keys.size()) {
    sort_by_counting(
        keys.size(), ends_, [&](std::size_t i) { return keys[i]; },
        [&](std::size_t i, std::uint32_t place) { indexes_[place] = i; });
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
