#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "io/column.h"

namespace nearmost {

void copy_rows(const Column& column, std::span<const std::uint32_t> rows, std::byte* out);

// A column of these rows, in this order. One larger than `budget` lies in a temporary file.
Column gather_rows(const Column& column, std::span<const std::uint32_t> rows, std::uint64_t budget,
                   Job& job);

}  // namespace nearmost
