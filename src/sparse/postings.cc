#include "sparse/postings.h"

#include <algorithm>
#include <cmath>

#include "simd/bound_sums.h"

namespace nearmost {
namespace {

// From one row in this many, a column is faster than a list, since it can often be passed over.
constexpr std::size_t kColumnShare = 32;

// Calls visit(row, coordinate, value) for each value that is not 0.
template <class Visit>
void for_each_entry(const VectorReader& reader, std::size_t first, std::size_t rows,
                    const Visit& visit) {
  for (std::uint32_t row = 0; row < rows; ++row) {
    const StoredVector vector = reader[first + row];
    for (std::size_t i = 0; i < vector.size; ++i) {
      const float value = vector.value(i);
      if (value != 0) visit(row, vector.coordinate(i), value);
    }
  }
}

// Rounds up. Whatever a damaged file holds, the result is a code.
std::uint32_t code_of(float value, float greatest) {
  const double scaled = 255.0 * std::abs(value) / greatest;
  return scaled < 255 ? static_cast<std::uint32_t>(scaled) + 1 : 255;
}

}  // namespace

Postings::Postings(const StoredVectors& vectors, std::size_t begin, std::size_t end)
    : first_(begin), rows_(end - begin), slots_(1024) {
  const VectorReader reader(vectors);
  for_each_entry(reader, first_, rows_, [&](std::uint32_t, std::uint32_t coordinate, float value) {
    Term& term = terms_[number_of(coordinate, value < 0)];
    ++term.rows;
    term.greatest = std::max(term.greatest, std::abs(value));
  });
  place_terms();
  const std::span<std::uint32_t> lists = lists_.as<std::uint32_t>();
  const std::span<std::uint8_t> columns = columns_.as<std::uint8_t>();
  for_each_entry(reader, first_, rows_,
                 [&](std::uint32_t row, std::uint32_t coordinate, float value) {
                   Term& term = terms_[number_of(coordinate, value < 0)];
                   const std::uint32_t code = code_of(value, term.greatest);
                   if (term.is_column) {
                     columns[term.start + row] = code;
                   } else {
                     lists[term.start++] = row << 8 | code;
                   }
                 });
  for (Term& term : terms_) {
    if (term.is_column) continue;
    lists[term.start] = kEnd;
    term.start -= term.rows;
  }
}

std::size_t Postings::slot_of(std::uint32_t coordinate, bool is_negative) const {
  std::size_t slot = home_of(coordinate);
  for (; slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
    const Term& term = terms_[slots_[slot] - 1];
    if (term.coordinate == coordinate && term.is_negative == is_negative) break;
  }
  return slot;
}

// Adds the term if it is new.
std::uint32_t Postings::number_of(std::uint32_t coordinate, bool is_negative) {
  std::uint32_t& slot = slots_[slot_of(coordinate, is_negative)];
  if (slot != 0) return slot - 1;
  terms_.push_back({.coordinate = coordinate, .is_negative = is_negative});
  slot = terms_.size();
  if (2 * terms_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), 0);
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      slots_[slot_of(terms_[i].coordinate, terms_[i].is_negative)] = i + 1;
    }
  }
  return terms_.size() - 1;
}

void Postings::place_terms() {
  terms_.shrink_to_fit();
  std::uint64_t postings = 0;
  std::uint64_t codes = 0;
  for (Term& term : terms_) {
    greatest_ = std::max(greatest_, term.greatest);
    term.is_column = term.rows * kColumnShare >= rows_;
    term.start = term.is_column ? std::exchange(codes, codes + round_up(rows_, simd::kBoundBlock))
                                : std::exchange(postings, postings + term.rows + 1);
  }
  lists_ = Buffer(postings * sizeof(std::uint32_t));
  columns_ = Buffer(codes);
}

}  // namespace nearmost
