#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "filter/bits.h"
#include "filter/cells.h"
#include "filter/predicate.h"
#include "io/container.h"

namespace nearmost {

// The `invert` index of one column: where each value or array element lies, in order of value. The
// values stay in the column. Immutable.
class Inverted {
 public:
  Inverted(const Field& field, const Cells& cells, Job& job);
  explicit Inverted(const Container& container);

  void save(ContainerContents& contents) const;

  // The rows with a value, or length, in the test's ranges, or nothing if that takes over `most`
  // entries.
  std::optional<Bits> rows_in(const Predicate& test, const Field& field, const Cells& cells,
                              std::size_t most) const;

 private:
  Column rows_;
  // Only for arrays: where the element starts in its cell, and the rows in order of length.
  Column offsets_;
  Column by_length_;
};

}  // namespace nearmost
