#include "sparse.h"

#include <algorithm>

#include "base/fail.h"

namespace nearmost::python {
namespace {

// Attribute names, made once: making one costs more than looking it up.
struct ScipyNames {
  nb::handle tocsr = PyUnicode_InternFromString("tocsr");
  nb::handle ndim = PyUnicode_InternFromString("ndim");
  nb::handle indptr = PyUnicode_InternFromString("indptr");
  nb::handle indices = PyUnicode_InternFromString("indices");
  nb::handle data = PyUnicode_InternFromString("data");
};

const ScipyNames& scipy_names() {
  static const ScipyNames names;
  return names;
}

bool is_list(nb::handle input) { return PyList_Check(input.ptr()) || PyTuple_Check(input.ptr()); }
bool is_dict(nb::handle input) { return PyDict_Check(input.ptr()); }
bool is_scipy(nb::handle input) { return nb::hasattr(input, scipy_names().tocsr); }

[[noreturn]] void reject_coordinate(std::string_view name, std::size_t row, std::string_view text) {
  reject("row {} of {} has the coordinate {:.80}, which is no whole number from 0 to {}", row, name,
         text, UINT32_MAX);
}

void append_dict(nb::handle dict, std::string_view name, SparseBuffer& rows) {
  const std::size_t row = rows.offsets.size() - 1;
  if (!is_dict(dict)) {
    reject("row {} of {} must be a dict, not a {}", row, name, nb::inst_name(dict).c_str());
  }
  PyObject* borrowed_key = nullptr;
  PyObject* borrowed_value = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(dict.ptr(), &place, &borrowed_key, &borrowed_value);) {
    // A conversion can run Python code, which might change the dict.
    const nb::object key = nb::borrow(borrowed_key);
    const nb::object value = nb::borrow(borrowed_value);
    const std::int64_t coordinate = PyLong_AsLongLong(key.ptr());
    if (coordinate < 0 || coordinate > UINT32_MAX) {
      PyErr_Clear();
      reject_coordinate(name, row, nb::repr(key).c_str());
    }
    const double number = PyFloat_AsDouble(value.ptr());
    if (number == -1 && PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      reject("row {} of {} has the value {:.80} at coordinate {}, which is no real number", row,
             name, nb::repr(value).c_str(), coordinate);
    }
    rows.coordinates.push_back(coordinate);
    rows.values.push_back(static_cast<float>(number));
  }
  rows.offsets.push_back(rows.values.size());
}

SparseVectors from_dicts(nb::handle input, std::string_view name) {
  SparseVectors vectors;
  vectors.owned.offsets = {0};
  vectors.is_single = is_dict(input);
  if (vectors.is_single) {
    vectors.owned.coordinates.reserve(nb::len(input));
    vectors.owned.values.reserve(nb::len(input));
    append_dict(input, name, vectors.owned);
  } else {
    for (const nb::handle row : input) append_dict(row, name, vectors.owned);
  }
  return vectors;
}

SparseVectors from_scipy(nb::handle input, std::string_view name) {
  const ScipyNames& names = scipy_names();
  const auto axes = nb::cast<std::size_t>(input.attr(names.ndim));
  if (axes > 2) reject("{} must be one vector or a matrix of them, not {} axes", name, axes);
  const nb::object csr = input.attr(names.tocsr)();
  SparseVectors vectors{.owned = {},
                        .offsets = to_integers(csr.attr(names.indptr), name),
                        .values = to_floats(csr.attr(names.data), name),
                        .is_single = axes == 1};
  const Array<const std::int64_t> coordinates = to_integers(csr.attr(names.indices), name);
  const auto bad = std::ranges::find_if(
      coordinates.values, [](std::int64_t value) { return value < 0 || value > UINT32_MAX; });
  if (bad != coordinates.values.end()) {
    const auto offsets = vectors.offsets.values;
    const auto next_row = std::ranges::upper_bound(offsets, bad - coordinates.values.begin());
    reject_coordinate(name, next_row - offsets.begin() - 1, std::to_string(*bad));
  }
  vectors.owned.coordinates.assign(coordinates.values.begin(), coordinates.values.end());
  return vectors;
}

}  // namespace

SparseRows SparseVectors::rows() const {
  if (!offsets.object.is_valid()) return owned.rows();
  // A negative offset becomes one past the end, which the core rejects.
  return {{reinterpret_cast<const std::uint64_t*>(offsets.values.data()), offsets.values.size()},
          owned.coordinates,
          values.values};
}

bool is_sparse(nb::handle input) {
  if (is_list(input)) return nb::len(input) != 0 && is_dict(nb::object(input[0]));
  return is_dict(input) || is_scipy(input);
}

SparseVectors to_sparse(nb::handle input, std::string_view name) {
  if (is_dict(input) || is_list(input)) return from_dicts(input, name);
  if (is_scipy(input)) return from_scipy(input, name);
  reject("{} must be sparse: a SciPy sparse array, a dict or a list of dicts, not a {}", name,
         nb::inst_name(input).c_str());
}

}  // namespace nearmost::python
