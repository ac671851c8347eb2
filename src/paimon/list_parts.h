#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "paimon/file.h"
#include "paimon/list_table.h"
#include "scan/row_part.h"

namespace nearmost::paimon {

// Cuts a file's lists into parts that each fit one read call, and finds each part's ids. Most
// lists are one part. A type says where its rows lie and what they become.
class ListParts : public ListSource {
 public:
  ListParts(std::shared_ptr<const Input> input, const Shape& shape, Body body);

  std::size_t dimension() const final { return shape_.dimension; }
  std::size_t list_count() const final { return table_.size(); }
  std::size_t parts_in(std::size_t list) const final;
  PartSize size_of(PartId part) const final;
  const Input* plan(PartId part, std::vector<Extent>& extents) const final;
  std::shared_ptr<const Part> load(PartId part, std::span<const SharedBytes> fetched) const final;

  friend IvfFile file_of(std::string type, std::vector<float> centroids,
                         std::shared_ptr<const ListParts> lists);

 protected:
  // Appends the extents that hold some of a list's rows: by default, one run of them.
  virtual void locate_rows(const ListEntry& entry, std::size_t first, std::size_t count,
                           std::vector<Extent>& extents) const;
  // `pieces` are the bytes of those extents, and `run` has only the ids so far.
  virtual std::shared_ptr<const Part> translate(std::size_t list, RowRun run,
                                                std::span<const SharedBytes> pieces) const = 0;
  // Whether a list that is read whole may have bytes after its last id, as in Paimon's reader.
  virtual bool tolerates_spare_id_bytes() const { return false; }

  const Input& input() const { return *input_; }
  const Shape& shape() const { return shape_; }
  const PayloadLayout& layout() const { return layout_; }
  const ListEntry& entry(std::size_t list) const { return table_[list]; }

 private:
  // Where a part's ids begin, and the id before them.
  struct Cut {
    std::uint64_t offset;
    std::int64_t previous;
  };

  bool is_streamed(std::size_t list) const {
    return layout_.size(table_[list]) > kMostBytesPerRead - 64;
  }
  const std::vector<Cut>& cuts_of(std::size_t list) const;
  // Decodes the ids of a list that was read whole, and returns the pieces of its rows.
  std::vector<SharedBytes> split(std::size_t list, const SharedBytes& payload,
                                 std::span<std::int64_t> ids) const;

  std::shared_ptr<const Input> input_;
  Shape shape_;
  std::vector<ListEntry> table_;
  PayloadLayout layout_;
  std::uint64_t file_size_;
  std::size_t rows_per_part_;
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::vector<Cut>> cuts_;
};

IvfFile file_of(std::string type, std::vector<float> centroids,
                std::shared_ptr<const ListParts> lists);

}  // namespace nearmost::paimon
