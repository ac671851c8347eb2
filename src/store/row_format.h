#pragma once

#include <cstddef>
#include <optional>

#include "base/job.h"
#include "nearmost/options.h"
#include "nearmost/rows.h"

namespace nearmost {

// How an index in our container stores its vectors.
struct RowFormat {
  std::size_t dimension = 0;
  Metric metric = Metric::l2;
  Encoding dtype = Encoding::fp32;
  // Unset, the first stage scores the originals, and a graph picks its own codes to walk on.
  std::optional<Encoding> quantize;
  bool rotate = false;

  bool is_quantized() const { return quantize.value_or(Encoding::fp32) != Encoding::fp32; }
  bool has_range_codes() const { return quantize == Encoding::int8 || quantize == Encoding::int4; }

  // Rejects a combination that isn't supported.
  void check() const;
  // Rejects rows that it cannot store, naming the first.
  void check_rows(Rows rows, Job& job) const;
  // The magnitudes that the `quantize` encoding takes are below this.
  float quantize_limit() const;
};

// Rejects rows of another width, or with a value that is not below `limit` in magnitude, naming
// the first such row. `noun` is what the message calls one.
void check_values(Rows rows, std::size_t dimension, std::string_view noun, Job& job,
                  float limit = std::numeric_limits<float>::infinity());

}  // namespace nearmost
