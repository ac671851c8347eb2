#include "values.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "base/fail.h"

namespace nearmost::python {
namespace {

[[noreturn]] void wrong_type(nb::handle value, std::string_view name, std::string_view wanted) {
  PyErr_Clear();
  reject("{} must be {}, not {:.80}", name, wanted, nb::repr(value).c_str());
}

nb::object helper(const char* name) { return nb::module_::import_("nearmost._convert").attr(name); }

}  // namespace

std::int64_t to_integer(nb::handle value, std::string_view name) {
  const std::int64_t number = PyLong_AsLongLong(value.ptr());
  if ((number == -1 && PyErr_Occurred() != nullptr) || PyBool_Check(value.ptr())) {
    wrong_type(value, name, "a 64-bit integer");
  }
  return number;
}

std::uint64_t to_size(nb::handle value, std::string_view name) {
  const std::int64_t number = to_integer(value, name);
  if (number < 0) wrong_type(value, name, "0 or more");
  return number;
}

double to_real(nb::handle value, std::string_view name) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) wrong_type(value, name, "a number");
  return number;
}

bool to_flag(nb::handle value, std::string_view name) {
  if (PyNumber_Check(value.ptr()) == 0) wrong_type(value, name, "True or False");
  return static_cast<bool>(nb::bool_(value));
}

std::optional<std::filesystem::path> to_path(nb::handle value) {
  if (!nb::isinstance<nb::str>(value) && !nb::hasattr(value, "__fspath__")) return std::nullopt;
  std::filesystem::path path;
  if (!nb::try_cast(value, path)) wrong_type(value, "the path", "one that the system can name");
  return path;
}

Filter to_filter(nb::handle value) {
  if (nb::isinstance<Filter>(value)) return nb::cast<const Filter&>(value);
  const nb::object plain = helper("plain_filter")(value);
  if (nb::isinstance<nb::bytes>(plain))
    return Filter::of_roaring(ByteView(plain, "filter").bytes());
  return Filter::of_ids(to_integers(plain, "filter").values);
}

OptionMap to_options(nb::handle mapping) {
  if (!nb::hasattr(mapping, "items")) wrong_type(mapping, "options", "a dict");
  OptionMap options;
  for (const auto [key, value] : nb::cast<nb::dict>(helper("options_as_text")(mapping))) {
    options[nb::cast<std::string>(key)] = nb::cast<std::string>(value);
  }
  return options;
}

nb::dict from_options(const OptionMap& options) {
  const nb::object parse = helper("option_from_text");
  nb::dict values;
  for (const auto& [key, text] : options) values[key.c_str()] = parse(text);
  return values;
}

ByteView::ByteView(nb::handle value, std::string_view name) {
  if (PyObject_GetBuffer(value.ptr(), &view_, PyBUF_SIMPLE) != 0) wrong_type(value, name, "bytes");
}

}  // namespace nearmost::python
