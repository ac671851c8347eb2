#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sparse/sparse_table.h"

namespace nearmost {

// A run of rows, turned round so that each coordinate lists the rows that have it. Positive and
// negative values are listed apart, as magnitudes rounded up to codes of 1 to 255. Immutable.
class Postings {
 public:
  static constexpr std::size_t kMostRows = std::size_t{1} << 20;
  // A posting is row << 8 | code. This one ends each list.
  static constexpr std::uint32_t kEnd = UINT32_MAX;

  struct Term {
    std::uint32_t coordinate = 0;
    bool is_negative = false;
    // So many rows have it that it has a code for every row in place of a list.
    bool is_column = false;
    std::uint32_t rows = 0;
    float greatest = 0;  // the magnitude of code 255
    std::uint64_t start = 0;
  };

  // About how much memory rows with this many entries need.
  static std::uint64_t bytes_for(std::uint64_t entries) { return 10 * entries; }

  Postings(const StoredVectors& vectors, std::size_t begin, std::size_t end);

  // Rows are numbered from the position first().
  std::size_t first() const { return first_; }
  std::size_t rows() const { return rows_; }
  float greatest() const { return greatest_; }

  // Null if no row has a value of this sign there.
  const Term* find(std::uint32_t coordinate, bool is_negative) const {
    const std::uint32_t number = slots_[slot_of(coordinate, is_negative)];
    return number == 0 ? nullptr : &terms_[number - 1];
  }
  void prefetch_term(std::uint32_t coordinate) const { prefetch(&slots_[home_of(coordinate)]); }
  const std::uint32_t* list(const Term& term) const {
    return lists_.as<std::uint32_t>().data() + term.start;
  }
  // Padded with zeros to whole blocks.
  const std::uint8_t* column(const Term& term) const {
    return columns_.as<std::uint8_t>().data() + term.start;
  }

 private:
  std::size_t home_of(std::uint32_t coordinate) const {
    return (std::uint64_t{scatter(coordinate)} * slots_.size()) >> 32;
  }
  std::size_t slot_of(std::uint32_t coordinate, bool is_negative) const;
  std::uint32_t number_of(std::uint32_t coordinate, bool is_negative);
  void place_terms();

  std::size_t first_;
  std::size_t rows_;
  float greatest_ = 0;
  std::vector<Term> terms_;
  std::vector<std::uint32_t> slots_;  // a hash table: 0, or 1 + the index of a term
  Buffer lists_;
  Buffer columns_;
};

}  // namespace nearmost
