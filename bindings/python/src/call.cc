#include "call.h"

#include <nanobind/stl/string_view.h>

#include "values.h"

namespace nearmost::python {

Call::Call(nb::handle threads, nb::handle progress) : progress_(progress) {
  if (!threads.is_none()) context_.threads = to_size(threads, "threads");
  if (!progress.is_none() && !PyBool_Check(progress.ptr()) &&
      PyCallable_Check(progress.ptr()) == 0) {
    reject("progress must be a callable, True, False or None");
  }
  context_.progress = [this](const Progress& state) { report(state); };
}

Call::~Call() {
  if (!bar_.is_valid()) return;
  const nb::error_scope keep_pending_error;
  Py_XDECREF(PyObject_CallMethod(bar_.ptr(), "close", nullptr));
  PyErr_Clear();
}

void Call::report(const Progress& progress) {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (progress_.is(Py_False)) return;
  const bool wants_bar = progress_.is_none() || progress_.is(Py_True);
  if (wants_bar && !bar_.is_valid()) {
    if (progress.done == progress.total) return;
    bar_ = nb::module_::import_("nearmost._progress").attr("ProgressBar")();
  }
  (wants_bar ? nb::handle(bar_) : progress_)(progress.stage, progress.done, progress.total);
}

}  // namespace nearmost::python
