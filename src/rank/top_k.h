#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.h"

namespace nearmost {

struct Hit {
  float distance = 0;
  std::uint32_t position = 0;  // in the order the rows were added, where the file records it
  std::int64_t id = 0;

  friend bool operator<(const Hit& a, const Hit& b) {
    if (a.distance != b.distance) return a.distance < b.distance;
    return a.id != b.id ? a.id < b.id : a.position < b.position;
  }
};

// The k best hits within a radius. The order in which they are offered makes no difference.
class TopK {
 public:
  void reset(std::size_t k, float radius = kInfinity) {
    hits_.clear();
    // A batch starts with new states, which would each grow several times. A large k may never
    // fill.
    hits_.reserve(std::min<std::size_t>(k, 16));
    k_ = k;
    threshold_ = radius;
  }

  std::size_t k() const { return k_; }
  std::size_t size() const { return hits_.size(); }
  bool full() const { return hits_.size() == k_; }
  // No hit farther than this can enter.
  float threshold() const { return threshold_; }

  void offer(const Hit& hit) {
    if (hit.distance > threshold_) return;
    if (full()) {
      if (!(hit < hits_.front())) return;
      replace_worst(hit);
    } else {
      hits_.push_back(hit);
      if (!full()) return;
      std::make_heap(hits_.begin(), hits_.end());
    }
    threshold_ = hits_.front().distance;
  }

  std::span<const Hit> unordered() const { return hits_; }

  // Best first. Only reset() may follow.
  std::span<const Hit> sort();

 private:
  void replace_worst(const Hit& hit) {
    std::size_t hole = 0;
    for (std::size_t child = 1; child < k_; child = 2 * hole + 1) {
      child += static_cast<std::size_t>(child + 1 < k_ && hits_[child] < hits_[child + 1]);
      if (!(hit < hits_[child])) break;
      hits_[hole] = hits_[child];
      hole = child;
    }
    hits_[hole] = hit;
  }

  std::vector<Hit> hits_;  // once full, a heap with the worst in front
  std::size_t k_ = 0;
  float threshold_ = kInfinity;
};

}  // namespace nearmost
