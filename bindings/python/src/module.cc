#include <nanobind/stl/string_view.h>

#include <cstring>

#include "arrays.h"
#include "bindings.h"
#include "nearmost/context.h"
#include "nearmost/error.h"

namespace nearmost::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type =
        nb::module_::import_("nearmost.errors").attr("BY_CODE")[nb::cast(to_string(error.code()))];
    // A message may hold a path that is not UTF-8.
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
    PyErr_SetObject(type.ptr(), message.ptr());
  }
}

void bind(nb::module_& module) {
  import_numpy();
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.def("simd_level", simd_level, "'avx512', 'avx2', 'neon' or 'portable'.");
  module.def("default_threads", default_threads, "The CPUs that this process may use.");
  bind_index(module);
  bind_writer(module);
  bind_collection(module);
  bind_decimals(module);
}

}  // namespace
}  // namespace nearmost::python

NB_MODULE(_core, module) { nearmost::python::bind(module); }  // NOLINT
