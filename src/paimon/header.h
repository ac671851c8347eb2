#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "io/input.h"
#include "nearmost/rows.h"

// What the 64-byte headers of Apache Paimon's vector index files have in common.
namespace nearmost::paimon {

inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::size_t kHeaderBytes = 64;
// The most elements that a model's array may have.
inline constexpr std::uint64_t kMostModelElements = std::uint64_t{1} << 30;

enum class Magic : std::uint32_t {
  ivf_flat = 0x4956464C,
  ivf_sq = 0x49565351,
  ivf_pq = 0x49565051,
  ivf_rq = 0x49565251,
  diskann = 0x4E4E4144,
};

// The fields that every type has, wherever its header keeps them.
struct CommonFields {
  std::uint32_t version;
  std::int32_t dimension;
  std::int32_t lists;
  std::uint32_t metric;
  std::int64_t rows;
};

struct Shape {
  std::size_t dimension = 0;
  std::size_t lists = 0;
  Metric metric = Metric::l2;
  std::uint64_t rows = 0;
};

Shape checked_shape(const Input& input, const CommonFields& fields);
// For a type whose rows are codes, and which takes no more dimensions than a build does.
Shape checked_coded_shape(const Input& input, const CommonFields& fields);
void check_flags(const Input& input, std::uint32_t flags, std::uint32_t required,
                 std::uint32_t optional = 0);
void check_reserved(const Input& input, std::span<const std::byte> reserved);
// Takes `count` finite floats off the front of the model's bytes.
std::vector<float> take_floats(const Input& input, std::span<const std::byte>& model,
                               std::size_t count, std::string_view name);

}  // namespace nearmost::paimon
