#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "collection/key_table.h"
#include "collection/layout.h"
#include "filter/cells.h"
#include "io/container.h"

namespace nearmost {

// The documents of one segment, deleted ones included, by ascending doc_id. Immutable, and cheap
// to copy.
class Table {
 public:
  Table() = default;
  // One that can only be saved.
  Table(std::vector<Cells> columns, std::vector<std::uint64_t> doc_ids);
  Table(const Layout& layout, std::shared_ptr<const Container> file);

  // The new rows take consecutive doc_ids. One thread at a time may extend the newest copy.
  Table with_rows(const std::vector<Cells>& columns, std::uint64_t first_doc_id) const;
  ContainerContents contents() const;

  std::size_t rows() const { return doc_ids_.size(); }
  std::size_t bytes() const;
  // Null if it is held in memory.
  const Container* file() const { return file_.get(); }

  // A column that was added after these rows is all NULL.
  const Cells& operator[](std::size_t column) const;
  std::uint64_t doc_id(std::size_t row) const { return doc_ids_.at<std::uint64_t>(row); }
  std::optional<std::uint32_t> row_of(std::uint64_t doc_id) const;
  // The last row with this key.
  std::optional<std::uint32_t> find(const HashedKey& key) const;

 private:
  std::vector<Cells> columns_;
  Column doc_ids_{SharedBytes{}, sizeof(std::uint64_t)};
  KeyTable keys_;
  std::shared_ptr<const Container> file_;
};

}  // namespace nearmost
