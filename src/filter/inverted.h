#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "filter/bits.h"
#include "filter/cells.h"
#include "filter/predicate.h"
#include "io/container.h"

namespace nearmost {

// The `invert` index of one column: where each value or array element lies, in order of value. The
// values stay in the column. Safe for concurrent use.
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
  // Flips the rows of the first `end` entries, from the checkpoint that is nearest.
  void flip_prefix(std::size_t end, Bits& rows) const;

  Column rows_;
  // Only for arrays: where the element starts in its cell, and the rows in order of length.
  Column offsets_;
  Column by_length_;
  // Only for scalars: the rows of the first sixteenth of the entries, of the first two, and so on.
  // They are made when a wide range first needs them.
  mutable std::mutex making_checkpoints_;
  mutable std::vector<Bits> checkpoints_;
};

}  // namespace nearmost
