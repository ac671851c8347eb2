#pragma once

#include <nanobind/nanobind.h>

#include <string_view>
#include <vector>

#include "nearmost/batch.h"
#include "nearmost/schema.h"
#include "nearmost/value.h"

// Python values and columns as a collection's, and back.
namespace nearmost::python {

namespace nb = nanobind;

std::string_view to_text(nb::handle value, std::string_view name);

// A scalar, or a list of them. It reuses the memory of `out`.
void to_value(nb::handle input, Value& out);
std::vector<Value> to_values(nb::handle sequence);
nb::object from_value(const Value& value);

// `column` is a tuple of Python values, a matrix or a Packed, as nearmost._columns makes them.
// `field` is null for a name that the schema lacks.
void set_column(Batch& batch, std::string_view name, const Field* field, nb::handle column);

}  // namespace nearmost::python
