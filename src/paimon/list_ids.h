#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/input.h"

// A list's ids are ascending, and stored as LEB128 differences from the one before.
namespace nearmost::paimon {

inline constexpr std::size_t kMostBytesPerId = 10;

// The first difference is from the first id itself, which the file keeps as the list's base.
std::vector<std::byte> encode_ids(std::span<const std::int64_t> ids);

// Fills `ids` with those that follow `previous`, and returns the number of bytes they took.
std::size_t decode_ids(const Input& input, std::span<const std::byte> bytes, std::int64_t previous,
                       std::span<std::int64_t> ids);

}  // namespace nearmost::paimon
