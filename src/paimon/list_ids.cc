#include "paimon/list_ids.h"

namespace nearmost::paimon {
namespace {

std::uint64_t next_gap(const Input& input, std::span<const std::byte> bytes, std::size_t& used) {
  // Most gaps take one byte or two, and a branch between those would mispredict.
  const std::uint64_t pair = bytes.size() - used >= 2 ? load<std::uint16_t>(&bytes[used]) : 0x8080;
  if ((pair & 0x8080) != 0x8080) {
    const std::uint64_t has_second = pair >> 7 & 1;
    used += 1 + has_second;
    return (pair & 0x7F) | has_second * (pair >> 8 << 7);
  }
  std::uint64_t gap = 0;
  for (int shift = 0;; shift += 7) {
    if (used == bytes.size()) input.damaged("a list's ids are cut short");
    const auto byte = std::to_integer<std::uint64_t>(bytes[used++]);
    if (shift == 63 && byte > 1) input.damaged("a list's id exceeds 64 bits");
    gap |= (byte & 0x7F) << shift;
    if (byte < 0x80) return gap;
  }
}

}  // namespace

std::vector<std::byte> encode_ids(std::span<const std::int64_t> ids) {
  std::vector<std::byte> bytes;
  bytes.reserve(2 * ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    std::uint64_t gap =
        static_cast<std::uint64_t>(ids[i]) - static_cast<std::uint64_t>(ids[i == 0 ? 0 : i - 1]);
    for (; gap >= 0x80; gap >>= 7) bytes.push_back(static_cast<std::byte>(gap | 0x80));
    bytes.push_back(static_cast<std::byte>(gap));
  }
  return bytes;
}

std::size_t decode_ids(const Input& input, std::span<const std::byte> bytes, std::int64_t previous,
                       std::span<std::int64_t> ids) {
  std::size_t used = 0;
  for (std::int64_t& id : ids) {
    const std::uint64_t gap = next_gap(input, bytes, used);
    id = static_cast<std::int64_t>(static_cast<std::uint64_t>(previous) + gap);
    if (id < previous) input.damaged("a list's ids are out of order");
    previous = id;
  }
  return used;
}

}  // namespace nearmost::paimon
