#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "graph/node_scorer.h"

namespace nearmost {

// A distance, a node and an "expanded" bit in one integer, which orders by distance, then by node.
class Neighbour {
 public:
  Neighbour() = default;
  Neighbour(float distance, Node node) {
    const auto bits = std::bit_cast<std::int32_t>(distance);
    key_ = static_cast<std::int64_t>(flip(bits)) << 32 | node << 1;
  }

  float distance() const {
    return std::bit_cast<float>(flip(static_cast<std::int32_t>(key_ >> 32)));
  }
  Node node() const { return static_cast<std::uint32_t>(key_) >> 1; }
  bool is_expanded() const { return (key_ & 1) != 0; }
  void set_expanded(bool expanded) {
    key_ = (key_ & ~std::int64_t{1}) | static_cast<int>(expanded);
  }

  friend bool operator<(Neighbour a, Neighbour b) { return a.key_ < b.key_; }

 private:
  // Negative floats order backwards as integers.
  static std::int32_t flip(std::int32_t bits) { return bits ^ ((bits >> 31) & INT32_MAX); }

  std::int64_t key_;
};

// The best nodes that a search has met, nearest first.
class Beam {
 public:
  void reset(std::size_t capacity) {
    at_least(entries_, 2 * capacity + 1);
    capacity_ = capacity;
    size_ = cursor_ = 0;
    bar_ = kInfinity;
  }

  std::span<const Neighbour> entries() const { return {entries_.data(), size_}; }
  // No node farther than this can enter.
  float bar() const { return bar_; }

  // Returns its rank.
  std::size_t insert(Neighbour entry) {
    Neighbour* const first = entries_.data();
    Neighbour* place = first;
    // A binary search with no branch to mispredict.
    for (std::size_t length = size_ + 1; length > 1;) {
      const std::size_t half = length / 2;
      place += place[half - 1] < entry ? half : 0;
      length -= half;
    }
    const auto rank = static_cast<std::size_t>(place - first);
    std::memmove(place + 1, place, (size_ - rank) * sizeof(Neighbour));
    *place = entry;
    cursor_ = std::min(cursor_, rank);
    size_ = std::min(size_ + 1, capacity_);
    if (size_ == capacity_) bar_ = first[size_ - 1].distance();
    return rank;
  }

  // The nearest node not yet expanded, among the first `width`.
  std::optional<Node> peek(std::size_t width) {
    const std::size_t end = std::min(size_, width);
    while (cursor_ < end && entries_[cursor_].is_expanded()) ++cursor_;
    return cursor_ < end ? std::optional(entries_[cursor_].node()) : std::nullopt;
  }

  std::optional<Node> take(std::size_t width) {
    const std::optional<Node> node = peek(width);
    if (node) entries_[cursor_++].set_expanded(true);
    return node;
  }

  void forget_expansions() {
    for (std::size_t i = 0; i < size_; ++i) entries_[i].set_expanded(false);
    cursor_ = 0;
  }

  // For scans, which need no order until sort().
  void append(Neighbour entry) {
    entries_[size_++] = entry;
    if (size_ > 2 * capacity_) keep_best();
  }

  void sort() {
    if (size_ > capacity_) keep_best();
    std::sort(entries_.data(), entries_.data() + size_);
  }

 private:
  void keep_best() {
    std::nth_element(entries_.data(), entries_.data() + capacity_ - 1, entries_.data() + size_);
    size_ = capacity_;
    bar_ = entries_[size_ - 1].distance();
  }

  std::vector<Neighbour> entries_;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
  std::size_t cursor_ = 0;  // no entry before it is unexpanded
  float bar_ = kInfinity;
};

}  // namespace nearmost
