#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nearmost {

// XXH3, 64 bits.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed = 0);

}  // namespace nearmost
