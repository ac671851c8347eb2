#pragma once

#include <nanobind/nanobind.h>

namespace nearmost::python {

void bind_collection(nanobind::module_& module);
void bind_decimals(nanobind::module_& module);
void bind_index(nanobind::module_& module);
void bind_writer(nanobind::module_& module);

}  // namespace nearmost::python
