#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace nearmost {

// SplitMix64. The standard library's distributions differ between vendors, and builds must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  // Uniform in [0, bound).
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
  }

  // Uniform in part `index` of `parts` equal parts of [0, bound), so that draws cover it evenly.
  std::uint64_t in_part(std::uint64_t index, std::uint64_t parts, std::uint64_t bound) {
    return (index * bound + below(bound)) / parts;
  }

  // Uniform in (0, 1).
  double unit() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }

  template <class T>
  void shuffle(std::span<T> values) {
    for (std::size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace nearmost
