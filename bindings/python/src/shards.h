#pragma once

#include <nanobind/nanobind.h>

namespace nearmost::python {

void bind_shards(nanobind::module_& module);

}  // namespace nearmost::python
