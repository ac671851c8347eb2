#pragma once

#include <nanobind/nanobind.h>

namespace nearmost::python {

void bind_training(nanobind::module_& module);

}  // namespace nearmost::python
