#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.h"

namespace nearmost {

// A set of small numbers that remembers their order. Unlike Visits, it takes them one at a time, so
// they may repeat.
class Marks {
 public:
  void reset(std::size_t limit) {
    for (const std::uint32_t number : order_) words_[number / 64] = 0;
    order_.clear();
    at_least(words_, limit / 64 + 1);
  }

  // Returns whether it is new.
  bool add(std::uint32_t number) {
    const std::uint64_t bit = std::uint64_t{1} << (number % 64);
    if ((words_[number / 64] & bit) != 0) return false;
    order_.push_back(number);
    words_[number / 64] |= bit;
    return true;
  }

  std::span<const std::uint32_t> in_order() const { return order_; }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> order_;
};

}  // namespace nearmost
