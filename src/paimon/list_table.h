#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "io/input.h"
#include "io/output.h"
#include "ivf/list_spool.h"
#include "paimon/header.h"

// The table of lists that follows the model in every Paimon IVF file, and the payloads after it.
namespace nearmost::paimon {

struct ListEntry {
  std::int64_t offset = 0;
  std::int32_t rows = 0;
  std::int32_t id_bytes = 0;
};
static_assert(sizeof(ListEntry) == 16);

// The i64 base and the i32 id length that introduce a list's ids.
inline constexpr std::size_t kIdPrefixBytes = 12;

// The length of a non-empty list's payload.
using PayloadSize = FunctionRef<std::uint64_t(const ListEntry&)>;

// Checks each entry, and that its payload can lie inside the input.
std::vector<ListEntry> read_list_table(const Input& input, std::span<const std::byte> bytes,
                                       const Shape& shape, PayloadSize payload_size);

// Returns the base, once the length beside it has been checked against the table.
std::int64_t read_id_prefix(const Input& input, std::span<const std::byte> prefix,
                            const ListEntry& entry);

struct EncodedIds {
  std::int64_t base = 0;
  std::vector<std::byte> bytes;

  void write_prefix(Output& out) const;
};

// Writes the table, then has `write_payload` write each non-empty list.
void write_lists(ListSpool& spool, PayloadSize payload_size,
                 FunctionRef<void(std::size_t list, const EncodedIds&)> write_payload, Output& out,
                 Job& job);

}  // namespace nearmost::paimon
