#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "arrays.h"
#include "sparse/rows.h"

// SciPy sparse matrices and arrays, and {coordinate: value} dicts, as the core's sparse rows.
namespace nearmost::python {

// The core checks and sorts the rows.
struct SparseVectors {
  SparseBuffer owned;
  // SciPy's own arrays, where they serve as they are.
  Array<const std::int64_t> offsets;
  Array<const float> values;
  bool is_single = false;  // a dict, or a SciPy array of one axis

  // Good for as long as this lives.
  SparseRows rows() const;
};

// Whether it is from SciPy, a dict, or a list or tuple that starts with a dict.
bool is_sparse(nb::handle input);

// `name` is the argument that an error blames.
SparseVectors to_sparse(nb::handle input, std::string_view name);

}  // namespace nearmost::python
