#include "documents.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "arrays.h"
#include "base/fail.h"
#include "base/memory.h"
#include "sparse.h"
#include "values.h"

namespace nearmost::python {
namespace {

nb::object helper(const char* name) { return nb::module_::import_("nearmost._values").attr(name); }

void to_whole_number(nb::handle input, Value& out) {
  int overflow = 0;
  out.emplace<std::int64_t>(PyLong_AsLongLongAndOverflow(input.ptr(), &overflow));
  if (overflow == 0) return;
  out.emplace<std::uint64_t>(PyLong_AsUnsignedLongLong(input.ptr()));
  if (PyErr_Occurred() == nullptr) return;
  PyErr_Clear();
  out.emplace<double>(PyLong_AsDouble(input.ptr()));
  if (PyErr_Occurred() == nullptr) return;
  PyErr_Clear();
  reject("an integer is too large for any type");
}

// False if it is not one of Python's own scalars.
bool to_plain_scalar(nb::handle input, Value& out) {
  PyObject* object = input.ptr();
  if (input.is_none()) {
    out.reuse<std::monostate>();
  } else if (PyBool_Check(object)) {
    out.emplace<bool>(object == Py_True);
  } else if (PyLong_Check(object)) {
    to_whole_number(input, out);
  } else if (PyUnicode_Check(object)) {
    out.reuse<std::string>() = to_text(input, "a string");
  } else if (PyFloat_Check(object)) {
    out.emplace<double>(PyFloat_AsDouble(object));
  } else if (PyBytes_Check(object)) {
    out.reuse<Binary>().bytes.assign(PyBytes_AsString(object), PyBytes_Size(object));
  } else {
    return false;
  }
  return true;
}

void convert(nb::handle input, Value& out, bool may_be_list) {
  if (to_plain_scalar(input, out)) return;
  nb::object plain = nb::borrow(input);
  if (!PyList_Check(input.ptr()) && !PyTuple_Check(input.ptr())) {
    const nb::object simplified = helper("simplified")(input);
    plain = simplified[0];
    if (nb::cast<bool>(simplified[1])) {
      out.emplace<Timestamp>(Timestamp{to_integer(plain, "a time")});
      return;
    }
    if (to_plain_scalar(plain, out)) return;
  }
  if (!may_be_list || (!PyList_Check(plain.ptr()) && !PyTuple_Check(plain.ptr()))) {
    reject("a {} is not a value that this can hold", nb::inst_name(input).c_str());
  }
  const nb::tuple items(plain);
  auto& elements = out.reuse<std::vector<Value>>();
  elements.resize(items.size());
  for (std::size_t i = 0; i < elements.size(); ++i) convert(items[i], elements[i], false);
}

std::uint32_t to_coordinate(std::int64_t number) {
  if (!std::in_range<std::uint32_t>(number)) {
    reject("coordinate {} is not from 0 to {}", number, UINT32_MAX);
  }
  return static_cast<std::uint32_t>(number);
}

void to_field_value(nb::handle input, const Field* field, Value& out) {
  if (field == nullptr || !field->is_vector() || input.is_none()) {
    to_value(input, out);
  } else if (field->is_sparse()) {
    const SparseVectors vector = to_sparse(input, "the value");
    if (vector.rows().count() != 1) reject("the value must be one sparse vector");
    const SparseRows row = vector.rows();
    auto& [coordinates, values] = out.reuse<SparsePairs>();
    coordinates.assign(row.coordinates.begin(), row.coordinates.end());
    values.assign(row.values.begin(), row.values.end());
  } else {
    const Vectors vector = to_vectors(input, "the value");
    if (!vector.is_single) reject("the value must be one vector, not a matrix");
    out.reuse<std::vector<float>>().assign(vector.rows.values.begin(), vector.rows.values.end());
  }
}

// Handing the GIL over and back costs other threads more than a short column does.
std::optional<nb::gil_scoped_release> release_gil_if_long(nb::handle column) {
  constexpr std::size_t kLongColumn = 512;
  if (nb::len(column) < kLongColumn) return std::nullopt;
  return std::optional<nb::gil_scoped_release>(std::in_place);
}

// Reads the buffers of a Packed.
class PackedColumn {
 public:
  explicit PackedColumn(nb::handle packed)
      : kind_(static_cast<Kind>(nb::cast<int>(packed.attr("kind")))),
        values_(packed.attr("values"), "values"),
        nulls_(packed.attr("nulls"), "nulls"),
        texts_(packed.attr("texts"), "texts"),
        lists_(packed.attr("lists"), "lists"),
        coordinates_(packed.attr("coordinates"), "coordinates") {}

  void read(std::size_t row, Value& out) const {
    if (!nulls_.bytes().empty() && at<std::uint8_t>(nulls_, row) != 0) {
      out.reuse<std::monostate>();
    } else if (lists_.bytes().empty()) {
      read_scalar(row, out);
    } else {
      const auto [first, count] = run_of(lists_, row);
      read_list(first, count, out);
    }
  }

 private:
  // As nearmost._columns.Kind.
  enum class Kind : std::uint8_t { flag, integer, natural, real, time, text, bytes, dense, sparse };

  // Offsets come from the caller's table, so every use of one is checked.
  static std::span<const std::byte> slice(const ByteView& view, std::size_t first,
                                          std::size_t count, std::size_t width) {
    const std::size_t size = view.bytes().size() / width;
    if (first > size || count > size - first) reject("the column's offsets are out of range");
    return view.bytes().subspan(first * width, count * width);
  }

  template <class T>
  static T at(const ByteView& view, std::size_t index) {
    return load<T>(slice(view, index, 1, sizeof(T)).data());
  }

  static std::pair<std::size_t, std::size_t> run_of(const ByteView& offsets, std::size_t index) {
    const auto first = at<std::uint64_t>(offsets, index);
    return {first, at<std::uint64_t>(offsets, index + 1) - first};
  }

  void read_scalar(std::size_t index, Value& out) const {
    if (kind_ == Kind::flag) {
      out.emplace<bool>(at<std::uint8_t>(values_, index) != 0);
    } else if (kind_ == Kind::integer) {
      out.emplace<std::int64_t>(at<std::int64_t>(values_, index));
    } else if (kind_ == Kind::natural) {
      out.emplace<std::uint64_t>(at<std::uint64_t>(values_, index));
    } else if (kind_ == Kind::real) {
      out.emplace<double>(at<double>(values_, index));
    } else if (kind_ == Kind::time) {
      out.emplace<Timestamp>(Timestamp{at<std::int64_t>(values_, index)});
    } else {
      const auto [first, count] = run_of(texts_, index);
      (kind_ == Kind::text ? out.reuse<std::string>() : out.reuse<Binary>().bytes)
          .assign(reinterpret_cast<const char*>(slice(values_, first, count, 1).data()), count);
    }
  }

  void read_floats(std::size_t first, std::size_t count, std::vector<float>& out) const {
    const auto bytes = slice(values_, first, count, sizeof(float));
    out.resize(count);
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(out.data()));
  }

  void read_list(std::size_t first, std::size_t count, Value& out) const {
    if (kind_ == Kind::dense) {
      read_floats(first, count, out.reuse<std::vector<float>>());
    } else if (kind_ == Kind::sparse) {
      auto& [coordinates, values] = out.reuse<SparsePairs>();
      read_floats(first, count, values);
      coordinates.resize(count);
      for (std::size_t i = 0; i < count; ++i) {
        coordinates[i] = to_coordinate(at<std::int64_t>(coordinates_, first + i));
      }
    } else {
      slice(texts_.bytes().empty() ? values_ : texts_, first, count, 1);
      auto& elements = out.reuse<std::vector<Value>>();
      elements.resize(count);
      for (std::size_t i = 0; i < count; ++i) read_scalar(first + i, elements[i]);
    }
  }

  Kind kind_;
  ByteView values_;
  ByteView nulls_;
  ByteView texts_;
  ByteView lists_;
  ByteView coordinates_;
};

struct ToPython {
  nb::object operator()(std::monostate) const { return nb::none(); }
  nb::object operator()(bool flag) const { return nb::bool_(flag); }
  nb::object operator()(std::int64_t number) const { return nb::int_(number); }
  nb::object operator()(std::uint64_t number) const { return nb::int_(number); }
  nb::object operator()(double number) const { return nb::float_(number); }
  nb::object operator()(const std::string& text) const { return nb::str(text.data(), text.size()); }
  nb::object operator()(const Binary& binary) const {
    return nb::bytes(binary.bytes.data(), binary.bytes.size());
  }
  nb::object operator()(Timestamp time) const { return helper("time_at")(time.microseconds); }
  nb::object operator()(const std::vector<float>& vector) const {
    return array_of(vector, {vector.size()});
  }
  nb::object operator()(const std::vector<Value>& elements) const {
    nb::list list;
    for (const Value& element : elements) list.append(from_value(element));
    return list;
  }
  nb::object operator()(const SparsePairs& vector) const {
    nb::dict pairs;
    for (std::size_t i = 0; i < vector.values.size(); ++i) {
      pairs[nb::int_(vector.coordinates[i])] = vector.values[i];
    }
    return pairs;
  }
};

}  // namespace

std::string_view to_text(nb::handle value, std::string_view name) {
  if (!PyUnicode_Check(value.ptr())) {
    reject("{} must be a str, not a {}", name, nb::inst_name(value).c_str());
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text != nullptr) return {text, static_cast<std::size_t>(size)};
  PyErr_Clear();
  reject("{} holds a lone surrogate, which is not valid UTF-8", name);
}

void to_value(nb::handle input, Value& out) { convert(input, out, true); }

std::vector<Value> to_values(nb::handle sequence) {
  std::vector<Value> values;
  for (const nb::handle item : sequence) to_value(item, values.emplace_back());
  return values;
}

nb::object from_value(const Value& value) {
  return std::visit(ToPython{}, static_cast<const Value::variant&>(value));
}

void set_column(Batch& batch, std::string_view name, const Field* field, nb::handle column) {
  if (PyTuple_CheckExact(column.ptr())) {
    batch.set(name, [&](std::size_t row, Value& value) {
      const nb::handle item = PyTuple_GetItem(column.ptr(), static_cast<Py_ssize_t>(row));
      if (!item.is_valid()) throw nb::python_error();
      if (item.is(Py_Ellipsis)) return false;
      to_field_value(item, field, value);
      return true;
    });
  } else if (nb::hasattr(column, "kind")) {
    const PackedColumn packed(column);
    const auto release = release_gil_if_long(column);
    batch.set(name, [&](std::size_t row, Value& value) {
      packed.read(row, value);
      return true;
    });
  } else {
    const Vectors matrix = to_vectors(column, name);
    const auto release = release_gil_if_long(column);
    batch.set(name, matrix.rows);
  }
}

}  // namespace nearmost::python
