#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "nearmost/rows.h"

// NumPy arrays in and out, through NumPy's own C API, which costs a tenth of a generic exchange.
namespace nearmost::python {

namespace nb = nanobind;

void import_numpy();

// An array, and its values for as long as this lives.
template <class T>
struct Array {
  nb::object object;
  std::span<T> values;
};

// Any one- or two-dimensional array of real numbers, as FP32. It is copied only if it must be.
struct Vectors {
  nb::object object;
  Rows rows;
  bool is_single = false;
};

// `name` is the argument that an error blames.
Vectors to_vectors(nb::handle input, std::string_view name);
// Of any shape, flattened.
Array<const float> to_floats(nb::handle input, std::string_view name);
Array<const std::int64_t> to_integers(nb::handle input, std::string_view name);
// None gives no ids.
Array<const std::int64_t> to_ids(nb::handle input, std::size_t rows);
inline Array<const std::int64_t> to_ids(nb::handle input, Rows rows) {
  return to_ids(input, rows.count());
}

using Shape = std::initializer_list<std::size_t>;

// For float and std::int64_t.
template <class T>
Array<T> new_array(Shape shape);

template <class T>
nb::object array_of(const std::vector<T>& values, Shape shape) {
  const Array<T> array = new_array<T>(shape);
  std::copy(values.begin(), values.end(), array.values.begin());
  return array.object;
}

}  // namespace nearmost::python
