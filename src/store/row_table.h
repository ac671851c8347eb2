#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "codec/scorer.h"
#include "io/column.h"
#include "scan/part.h"
#include "store/id_table.h"
#include "store/quantizer.h"

namespace nearmost {

inline constexpr std::uint64_t kMostTableRows = (std::uint64_t{1} << 31) - 1;

class RowLoader;

// Vectors in one encoding, by position.
struct StoredRows {
  Scorer scorer;
  Column column;
  // For scattered rows of a file that is not addressable.
  std::shared_ptr<RowLoader> loader{};

  bool needs_loader() const { return loader && !column.is_addressable(); }
  void decode(std::size_t position, float* vector) const {
    scorer.codec->decode(column.row(position), vector);
  }
  // Several, back to back.
  void decode(std::span<const std::uint32_t> positions, float* vectors, Job& job) const;
  void score(const Query& query, std::span<const std::uint32_t> positions, float* distances) const;
};

// What every dense index in our container holds: ids, originals and, if quantised, codes, all in
// the order the rows were added. Immutable, and cheap to copy.
class RowTable {
 public:
  // Encodes checked rows as originals.
  static SharedBytes encode_originals(const RowFormat& format, Rows rows, Job& job);

  RowTable(const RowFormat& format, SharedBytes originals, Ids ids, Job& job);
  RowTable(const RowFormat& format, const Container& container);

  RowTable with_rows(Rows rows, Ids ids, Job& job) const;
  // A copy with the rows at these positions, in this order. See gather_rows() for the budget.
  RowTable reordered(std::span<const std::uint32_t> positions, std::uint64_t budget,
                     Job& job) const;
  void save(ContainerContents& contents) const;

  const RowFormat& format() const { return format_; }
  std::size_t size() const { return ids_.size(); }
  const IdTable& ids() const { return ids_; }
  const StoredRows& originals() const { return originals_; }
  // What the first stage scores: the codes, or the originals if there are none.
  const StoredRows& representation() const { return quantizer_ ? codes_ : originals_; }
  // Null unless quantised.
  const Quantizer* quantizer() const { return quantizer_.get(); }

 private:
  void quantize_all(Job& job);
  SharedBytes encode_codes(std::size_t first, Job& job) const;

  RowFormat format_;
  IdTable ids_;
  StoredRows originals_;
  StoredRows codes_;
  std::shared_ptr<const Quantizer> quantizer_;
};

}  // namespace nearmost
