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

// Where the pieces of a non-empty list's payload lie in the file.
struct PayloadLayout {
  std::size_t row_bytes = 0;
  bool rows_come_first = false;
  std::size_t bytes_before_ids = 0;  // after the id prefix

  std::uint64_t id_part_size(const ListEntry& entry) const {
    return kIdPrefixBytes + bytes_before_ids + entry.id_bytes;
  }
  std::uint64_t size(const ListEntry& entry) const {
    return id_part_size(entry) + entry.rows * row_bytes;
  }
  std::uint64_t prefix_at(const ListEntry& entry) const {
    return entry.offset + (rows_come_first ? entry.rows * row_bytes : 0);
  }
  std::uint64_t ids_at(const ListEntry& entry) const {
    return prefix_at(entry) + kIdPrefixBytes + bytes_before_ids;
  }
  std::uint64_t rows_at(const ListEntry& entry) const {
    return entry.offset + (rows_come_first ? 0 : id_part_size(entry));
  }
};

// What lies between the header and the payloads.
struct Body {
  SharedBytes model;
  std::vector<ListEntry> table;
  PayloadLayout layout;
  std::uint64_t file_size = 0;  // up to the end of the last payload
};

// Takes one read. Checks each entry of the table, and that its payload can lie inside the input.
Body read_body(const Input& input, const Shape& shape, std::size_t model_floats,
               const PayloadLayout& layout);

// Returns the base, once the length beside it has been checked against the table.
std::int64_t read_id_prefix(const Input& input, std::span<const std::byte> prefix,
                            const ListEntry& entry);

struct EncodedIds {
  std::size_t count = 0;
  std::int64_t base = 0;
  std::vector<std::byte> bytes;

  void write_prefix(Output& out) const;
};

// For a list with a length that one of the format's 32-bit fields cannot hold.
[[noreturn]] void fail_as_too_long(std::size_t list);

// Writes the table, then has `write_payload` write each non-empty list.
void write_lists(ListSpool& spool, const PayloadLayout& layout,
                 FunctionRef<void(std::size_t list, const EncodedIds&)> write_payload, Output& out,
                 Job& job);

}  // namespace nearmost::paimon
