#include "paimon/list_table.h"

#include <algorithm>
#include <limits>

#include "paimon/list_ids.h"

namespace nearmost::paimon {

Body read_body(const Input& input, const Shape& shape, std::size_t model_floats,
               const PayloadLayout& layout) {
  const std::size_t model_bytes = model_floats * sizeof(float);
  const SharedBytes bytes =
      input.fetch(Extent{kHeaderBytes, model_bytes + shape.lists * sizeof(ListEntry)});
  std::vector<ListEntry> table = copy_as<ListEntry>(bytes.bytes.subspan(model_bytes));
  std::uint64_t file_size = kHeaderBytes + bytes.bytes.size();
  std::uint64_t rows = 0;
  for (std::size_t list = 0; list < table.size(); ++list) {
    const ListEntry& entry = table[list];
    if (entry.rows < 0 || entry.id_bytes < entry.rows) {
      input.damaged("list {} has {} rows and {} bytes of ids", list, entry.rows, entry.id_bytes);
    }
    if (entry.rows == 0) continue;
    if (entry.offset < 0) input.damaged("list {} has the offset {}", list, entry.offset);
    input.check({static_cast<std::uint64_t>(entry.offset), layout.size(entry)});
    file_size = std::max(file_size, entry.offset + layout.size(entry));
    rows += entry.rows;
  }
  if (rows != shape.rows) input.damaged("its lists hold {} rows, not {}", rows, shape.rows);
  return {bytes.slice(0, model_bytes), std::move(table), layout, file_size};
}

std::int64_t read_id_prefix(const Input& input, std::span<const std::byte> prefix,
                            const ListEntry& entry) {
  if (load<std::int32_t>(&prefix[sizeof(std::int64_t)]) != entry.id_bytes) {
    input.damaged("the list at offset {} disagrees with the table about its ids", entry.offset);
  }
  return load<std::int64_t>(prefix.data());
}

void EncodedIds::write_prefix(Output& out) const {
  out.write_value(base);
  out.write_value(static_cast<std::int32_t>(bytes.size()));
}

void fail_as_too_long(std::size_t list) {
  fail(ErrorCode::resource_exhausted, "list {} has too many rows for the format: raise nlist",
       list);
}

void write_lists(ListSpool& spool, const PayloadLayout& layout,
                 FunctionRef<void(std::size_t, const EncodedIds&)> write_payload, Output& out,
                 Job& job) {
  spool.sort();
  job.begin("writing", spool.row_count());
  std::vector<ListEntry> table(spool.list_count());
  std::uint64_t offset = out.position() + table.size() * sizeof(ListEntry);
  for (std::size_t list = 0; list < table.size(); ++list) {
    job.check();
    const std::vector<std::int64_t> ids = spool.ids_of(list);
    const std::size_t id_bytes = encode_ids(ids).size();
    if (id_bytes > std::numeric_limits<std::int32_t>::max()) fail_as_too_long(list);
    table[list] = {static_cast<std::int64_t>(offset), static_cast<std::int32_t>(ids.size()),
                   static_cast<std::int32_t>(id_bytes)};
    if (!ids.empty()) offset += layout.size(table[list]);
  }
  out.write_array(table);
  for (std::size_t list = 0; list < table.size(); ++list) {
    if (table[list].rows == 0) continue;
    const std::vector<std::int64_t> ids = spool.ids_of(list);
    write_payload(list, {ids.size(), ids.front(), encode_ids(ids)});
    job.advance(ids.size());
  }
}

}  // namespace nearmost::paimon
