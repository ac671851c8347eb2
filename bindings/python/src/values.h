#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "nearmost/filter.h"
#include "nearmost/options.h"

// Python arguments as the core's types. A wrong one is our own error, naming the argument.
namespace nearmost::python {

namespace nb = nanobind;

std::int64_t to_integer(nb::handle value, std::string_view name);
std::uint64_t to_size(nb::handle value, std::string_view name);
double to_real(nb::handle value, std::string_view name);
bool to_flag(nb::handle value, std::string_view name);
// Nothing, unless it is a str or an os.PathLike.
std::optional<std::filesystem::path> to_path(nb::handle value);
Filter to_filter(nb::handle value);

OptionMap to_options(nb::handle mapping);
// Numbers and flags get their own types again.
nb::dict from_options(const OptionMap& options);

// The bytes of any object that has them, for as long as this lives.
class ByteView {
 public:
  ByteView(nb::handle value, std::string_view name);
  ByteView(const ByteView&) = delete;
  ByteView& operator=(const ByteView&) = delete;
  ~ByteView() { PyBuffer_Release(&view_); }

  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

}  // namespace nearmost::python
