#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

// What the fuzzer feeds to each of our parsers. In these programs every checksum is 0, so that a
// changed file gets as far as one that was crafted.
namespace nearmost::test {

using Bytes = std::vector<std::byte>;

struct FuzzTarget {
  std::string_view name;
  std::function<std::vector<Bytes>()> seeds;
  // Parses the input and uses the result. It may throw an Error.
  std::function<void(std::span<const std::byte>)> use;

  // Whether the input was taken. Any failure but a refusal of it is let through.
  bool takes(std::span<const std::byte> input) const;
};

std::vector<FuzzTarget> index_targets();
std::vector<FuzzTarget> collection_targets();
std::vector<FuzzTarget> fuzz_targets();

// A build also uses checksums as hashes, and needs real ones.
void with_real_checksums(const std::function<void()>& body);

}  // namespace nearmost::test
