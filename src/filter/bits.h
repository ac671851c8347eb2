#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/arithmetic.h"

namespace nearmost {

// A set of row numbers. Rows past the last word are not in it.
struct Bits {
  std::vector<std::uint64_t> words;

  static Bits none(std::size_t rows) { return {std::vector<std::uint64_t>(ceil_div(rows, 64))}; }
  static Bits all(std::size_t rows) {
    Bits bits{std::vector<std::uint64_t>(ceil_div(rows, 64), UINT64_MAX)};
    if (rows % 64 != 0) bits.words.back() >>= 64 - rows % 64;
    return bits;
  }

  bool has(std::size_t row) const {
    return row / 64 < words.size() && ((words[row / 64] >> (row % 64)) & 1) != 0;
  }
  void add(std::size_t row) { words[row / 64] |= std::uint64_t{1} << (row % 64); }
  void flip(std::size_t row) { words[row / 64] ^= std::uint64_t{1} << (row % 64); }

  std::size_t count() const {
    std::size_t total = 0;
    for (const std::uint64_t word : words) total += std::popcount(word);
    return total;
  }

  void subtract(const Bits& other) {
    const std::size_t shared = std::min(words.size(), other.words.size());
    for (std::size_t i = 0; i < shared; ++i) words[i] &= ~other.words[i];
  }
  // `other` has as many words.
  void intersect(const Bits& other) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] &= other.words[i];
  }

  // Visits the rows from `first` on, in order, until `visit` returns false.
  template <class Visit>
  void visit_from(std::size_t first, const Visit& visit) const {
    std::uint64_t mask = UINT64_MAX << (first % 64);
    for (std::size_t word = first / 64; word < words.size(); ++word, mask = UINT64_MAX) {
      for (std::uint64_t left = words[word] & mask; left != 0; left &= left - 1) {
        if (!visit(64 * word + std::countr_zero(left))) return;
      }
    }
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    visit_from(0, [&](std::size_t row) {
      visit(row);
      return true;
    });
  }

  template <class Test>
  void keep_if(const Test& test) {
    for (std::size_t word = 0; word < words.size(); ++word) {
      std::uint64_t kept = 0;
      for (std::uint64_t left = words[word]; left != 0; left &= left - 1) {
        const int bit = std::countr_zero(left);
        kept |= static_cast<std::uint64_t>(test(64 * word + bit)) << bit;
      }
      words[word] = kept;
    }
  }
};

}  // namespace nearmost
