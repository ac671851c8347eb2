#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "nearmost/query.h"

namespace nearmost::python {

namespace nb = nanobind;

// Each gives a `Found`, which nearmost._results reads.
nb::object found(Records records);
nb::object found(Matches matches);
nb::object found(Fused fused);

void bind_records(nb::module_& module);

}  // namespace nearmost::python
