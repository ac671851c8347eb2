#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nearmost::simd {

// What to prefetch for each new node: the first `bytes` of a record, by node.
struct NodeFetch {
  const std::byte* records = nullptr;
  std::size_t record_bytes = 0;
  std::size_t bytes = 0;
};

// Writes the nodes whose bits are clear, in order, sets those bits and returns their number. A node
// above `last` counts as `last`: checksums vouch for a file's bytes, not for what wrote them.
// `fresh` has room for all the nodes.
std::size_t visit_nodes(std::span<const std::uint32_t> nodes, std::uint32_t last,
                        std::uint32_t* bits, std::uint32_t* fresh, const NodeFetch& fetch);

}  // namespace nearmost::simd
