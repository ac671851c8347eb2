#pragma once

#include <nanobind/nanobind.h>

#include "nearmost/collection.h"

namespace nearmost::python {

namespace nb = nanobind;

Where to_where(nb::handle text, nb::handle params);

// The methods that read documents.
void bind_queries(nb::module_& module, nb::class_<Collection>& collection);

}  // namespace nearmost::python
