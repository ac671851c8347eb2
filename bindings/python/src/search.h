#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "nearmost/index.h"

namespace nearmost::python {

namespace nb = nanobind;

// Sets the search option of this name, if there is one.
bool set_search_option(SearchOptions& options, std::string_view name, nb::handle value);

// Index.search and Index.search_groups, with the types that they return.
void bind_search(nb::module_& module, nb::class_<Index>& index);

}  // namespace nearmost::python
