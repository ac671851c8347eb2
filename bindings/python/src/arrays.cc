#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

#include "base/fail.h"

namespace nearmost::python {
namespace {

template <class T>
constexpr int kTypeOf = std::is_same_v<std::remove_const_t<T>, float> ? NPY_FLOAT32 : NPY_INT64;

PyArrayObject* raw(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

template <class T>
Array<T> adopt(PyObject* array) {
  if (array == nullptr) throw nb::python_error();
  return {nb::steal(array),
          {static_cast<T*>(PyArray_DATA(raw(array))),
           static_cast<std::size_t>(PyArray_SIZE(raw(array)))}};
}

// `kinds` are NumPy's letters for the types of element that may be converted.
nb::object any_array(nb::handle input, std::string_view name, std::string_view kinds,
                     std::string_view wanted) {
  nb::object array =
      PyArray_Check(input.ptr()) ? nb::borrow(input) : nb::steal(PyArray_FROM_O(input.ptr()));
  if (!array.is_valid()) {
    const nb::python_error error;
    if (!error.matches(PyExc_ValueError) && !error.matches(PyExc_TypeError))
      throw nb::python_error(error);
    reject("{} must be an array of {}: {}", name, wanted, nb::str(error.value()).c_str());
  }
  if (PyArray_SIZE(raw(array)) != 0 &&
      kinds.find(PyArray_DESCR(raw(array))->kind) == std::string_view::npos) {
    reject("{} must be an array of {}, not a {} of dtype {}", name, wanted,
           nb::inst_name(input).c_str(), nb::str(nb::handle(array.attr("dtype"))).c_str());
  }
  return array;
}

template <class T>
Array<const T> converted(nb::handle array) {
  return adopt<const T>(
      PyArray_FROM_OTF(array.ptr(), kTypeOf<T>, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

Array<const float> to_floats(nb::handle input, std::string_view name) {
  return converted<float>(any_array(input, name, "fiub", "real numbers"));
}

Vectors to_vectors(nb::handle input, std::string_view name) {
  Array<const float> array = to_floats(input, name);
  const int rank = PyArray_NDIM(raw(array.object));
  if (rank != 1 && rank != 2) {
    reject("{} must be one vector or a matrix of them, not an array of {} axes", name, rank);
  }
  const auto width = static_cast<std::size_t>(PyArray_DIM(raw(array.object), rank - 1));
  return {std::move(array.object), {array.values, width}, rank == 1};
}

Array<const std::int64_t> to_integers(nb::handle input, std::string_view name) {
  const nb::object given = any_array(input, name, "iu", "64-bit integers");
  if (PyArray_NDIM(raw(given)) > 1) {
    reject("{} must have one axis, not {}", name, PyArray_NDIM(raw(given)));
  }
  Array<const std::int64_t> array = converted<std::int64_t>(given);
  if (PyArray_ISUNSIGNED(raw(given)) &&
      std::ranges::any_of(array.values, [](std::int64_t value) { return value < 0; })) {
    reject("{} holds a value above the greatest signed 64-bit integer", name);
  }
  return array;
}

Array<const std::int64_t> to_ids(nb::handle input, std::size_t rows) {
  if (input.is_none()) return {};
  Array<const std::int64_t> ids = to_integers(input, "ids");
  // The core would take this for "no ids".
  if (ids.values.empty() && rows != 0) reject("there are 0 ids for {} rows", rows);
  return ids;
}

template <class T>
Array<T> new_array(Shape shape) {
  const auto* sizes = reinterpret_cast<const npy_intp*>(shape.begin());
  return adopt<T>(PyArray_SimpleNew(static_cast<int>(shape.size()), sizes, kTypeOf<T>));
}

template Array<float> new_array(Shape);
template Array<std::int64_t> new_array(Shape);

}  // namespace nearmost::python
