#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "graph/node_scorer.h"
#include "simd/sorted_keys.h"

namespace nearmost {

// A node with its distance, and whether a walk has expanded it. Orders by distance, then by
// node.
class Neighbour {
 public:
  Neighbour() = default;
  Neighbour(float distance, Node node) : key_(simd::key_of(distance, node)) {}

  float distance() const { return static_cast<float>(std::bit_cast<double>(bits() >> 32 << 32)); }
  Node node() const { return simd::node_of(key_); }
  void forget_expansion() { key_ = std::bit_cast<double>(bits() >> 1 << 1); }

  friend bool operator<(Neighbour a, Neighbour b) { return a.key_ < b.key_; }

 private:
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(key_); }

  double key_;
};

// The best nodes that a search has met, nearest first.
class Beam {
 public:
  void reset(std::size_t capacity) {
    const std::size_t places = round_up(2 * capacity + simd::kKeySlack, kCacheLine);
    if (memory_.size() < 2 * places * sizeof(double)) memory_ = Buffer(2 * places * sizeof(double));
    double* keys = memory_.as<double>().data();
    sorted_ = {.keys = keys, .spare = keys + places, .capacity = capacity};
    bar_ = horizon_ = kInfinity;
  }

  std::span<const Neighbour> entries() const { return {first(), sorted_.size}; }
  // 0 if there are too few.
  float distance_at(std::size_t index) const {
    return index < sorted_.size ? first()[index].distance() : 0;
  }
  // No node farther than this can enter.
  float bar() const { return bar_; }

  void insert(Nodes nodes, const float* distances) {
    simd::insert_keys(sorted_, nodes, distances, bar_);
    if (sorted_.size == sorted_.capacity) bar_ = std::min(bar_, entries().back().distance());
  }

  // Rules out expanding what is more than `ratio` times as far as the node at `rank`, and keeping
  // it unless it is among three times that many.
  void limit_to(std::size_t rank, float ratio) {
    if (sorted_.size <= rank || first()[rank].distance() <= 0) return;
    horizon_ = ratio * first()[rank].distance();
    if (sorted_.size <= 3 * rank + 4) return;
    bar_ = std::min(bar_, std::max(horizon_, first()[3 * rank + 4].distance()));
    // A shorter beam is quicker to insert into.
    constexpr std::size_t kCut = 16;
    while (sorted_.size > kCut && first()[sorted_.size - kCut].distance() > bar_)
      sorted_.size -= kCut;
  }

  // Fills as much of `nodes` as it can with the nearest not yet expanded, among the first `width`,
  // and marks them expanded.
  Nodes take(std::size_t width, std::span<Node> nodes) {
    return nodes.first(simd::take_keys(sorted_, width, simd::key_of(horizon_, INT32_MAX), nodes));
  }

  void forget_expansions() {
    for (Neighbour& entry : std::span(first(), sorted_.size)) entry.forget_expansion();
    sorted_.cursor = 0;
  }

  // For scans, which need no order until sort(). Nothing may be inserted after it.
  void collect(Nodes nodes, float* distances) {
    // A scan is the last resort, so it keeps even nodes whose estimates overflowed.
    for (std::size_t i = 0; bar_ == kInfinity && i < nodes.size(); ++i) {
      distances[i] = std::min(FLT_MAX, distances[i]);
    }
    if (is_short()) {
      insert(nodes, distances);
      return;
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (distances[i] > bar_) continue;
      first()[sorted_.size++] = {distances[i], nodes[i]};
      if (sorted_.size > 2 * sorted_.capacity) keep_best();
    }
  }

  void sort() {
    if (is_short()) return;
    if (sorted_.size > sorted_.capacity) keep_best();
    std::sort(first(), first() + sorted_.size);
  }

 private:
  Neighbour* first() const { return reinterpret_cast<Neighbour*>(sorted_.keys); }

  // Each insertion copies the whole beam, which a long one cannot afford on every step of a scan.
  bool is_short() const { return sorted_.capacity <= 4096; }

  void keep_best() {
    std::nth_element(first(), first() + sorted_.capacity - 1, first() + sorted_.size);
    sorted_.size = sorted_.capacity;
    bar_ = entries().back().distance();
  }

  Buffer memory_;
  simd::SortedKeys sorted_;
  float bar_ = kInfinity;
  float horizon_ = kInfinity;
};

}  // namespace nearmost
