#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "filter/cells.h"
#include "io/column.h"

namespace nearmost {

struct HashedKey {
  explicit HashedKey(std::string_view key_cell);

  std::string_view cell;
  std::uint64_t hash;
};

// Finds the last row with a key. It is a chained hash table in one array of 32-bit words: a head
// for each bucket, then a link for each row, each holding a row number plus one. So it is used
// straight from a file, and can grow while older copies are read.
class KeyTable {
 public:
  KeyTable() = default;
  KeyTable(Column stored, std::size_t rows);

  static std::size_t words_for(std::size_t rows);
  // The words of a table of these keys.
  static Column words_of(const Cells& keys);

  // `keys` begins with those that it has. One thread at a time may extend the newest copy.
  KeyTable with(const Cells& keys) const;

  std::optional<std::uint32_t> find(const Cells& keys, const HashedKey& key) const;
  // The last row before this one that has the same key.
  std::optional<std::uint32_t> earlier(const Cells& keys, std::size_t row) const;

 private:
  std::uint32_t word(std::size_t index) const;
  std::optional<std::uint32_t> follow(std::uint32_t link, const Cells& keys,
                                      std::string_view key) const;

  Column stored_;
  std::shared_ptr<Buffer> growing_;
  std::size_t buckets_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace nearmost
