#include <fmt/compile.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <charconv>
#include <iterator>

#include "arrays.h"
#include "base/fail.h"
#include "bindings.h"

// Numbers as text, for the command line: Python takes longer to print a result than we to find it.
namespace nearmost::python {
namespace {

using namespace nb::literals;

// The double that prints with the fewest digits and still rounds to this float.
double shortest(float value) {
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  double parsed = 0;
  std::from_chars(text.data(), end, parsed);
  // Rounding to a double on the way back moves a rare value to its neighbour.
  return static_cast<float>(parsed) == value ? parsed : value;
}

nb::list shortest_of(nb::handle values) {
  const Array<const float> floats = to_floats(values, "values");
  nb::list list;
  for (const float value : floats.values) list.append(shortest(value));
  return list;
}

std::string number_lines(const std::vector<std::string>& pieces, nb::handle integers,
                         nb::handle floats) {
  const Array<const std::int64_t> first = to_integers(integers, "integers");
  const Array<const float> last = to_floats(floats, "floats");
  if (pieces.size() < 2 || first.values.size() != (pieces.size() - 2) * last.values.size()) {
    reject("a line needs one piece more than it has numbers");
  }
  std::string text;
  const auto out = std::back_inserter(text);
  auto integer = first.values.begin();
  for (const float value : last.values) {
    text += pieces.front();
    for (std::size_t piece = 1; piece + 1 < pieces.size(); ++piece) {
      text += fmt::format_int(*integer++).c_str();
      text += pieces[piece];
    }
    const std::size_t start = text.size();
    fmt::format_to(out, FMT_COMPILE("{}"), shortest(value));
    if (text.find_first_of(".e", start) == std::string::npos) text += ".0";
    text += pieces.back();
  }
  return text;
}

}  // namespace

void bind_decimals(nb::module_& module) {
  module.def("shortest", shortest_of, "values"_a,
             "Float32 values as the floats that print with the fewest digits.");
  module.def("number_lines", number_lines, "pieces"_a, "integers"_a, "floats"_a,
             "For each row of integers and finite float32, those numbers between the pieces.");
}

}  // namespace nearmost::python
