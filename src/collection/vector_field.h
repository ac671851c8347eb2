#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "collection/field_cells.h"
#include "filter/bits.h"
#include "filter/cells.h"
#include "nearmost/index.h"
#include "nearmost/sparse.h"

namespace nearmost {

// Documents' or queries' vectors, in the form that an index takes. Dense ones may be borrowed.
struct Vectors {
  std::size_t count = 0;
  std::span<const float> borrowed{};
  std::vector<float> values{};
  std::vector<std::uint64_t> offsets{0};
  std::vector<std::uint32_t> coordinates{};

  std::span<const float> floats() const { return values.empty() ? borrowed : values; }
  SparseRows sparse() const { return {offsets, coordinates, values}; }
  // A dense vector, or a sparse one with ascending coordinates.
  void add(const Value& vector);
};

// What differs between dense and sparse fields. The ids in their indexes are row numbers, and a row
// whose vector is NULL is left out. Safe for concurrent use.
class VectorField {
 public:
  // `field.index` is in its normal form. Rejects options that the index type would.
  static std::shared_ptr<const VectorField> of(const Field& field);
  virtual ~VectorField() = default;

  // An index without rows. It checks a search's options whatever the collection holds.
  const Index& prototype() const { return prototype_; }
  Metric metric() const { return metric_; }

  // Whether the index could encode all of these rows.
  bool is_encodable(const Cells& cells, std::size_t first, std::size_t count) const;
  std::string why_not_encodable() const;
  Index build(const Cells& cells, const Bits& dead, const Context& context) const;
  // Adds the rows from `first` on.
  void extend(Index& index, const Cells& cells, std::size_t first, const Bits& dead,
              const Context& context) const;

  virtual void search(const Index& index, const Vectors& queries, const SearchOptions& options,
                      const ResultSpans& out, const Context& context) const = 0;
  virtual std::vector<Group> search_groups(const Index& index, const Vectors& query,
                                           const GroupOptions& groups, const SearchOptions& options,
                                           const Context& context) const = 0;
  // Exact distances from one of the queries to these cells.
  virtual void score(const Vectors& queries, std::size_t query,
                     std::span<const std::string_view> cells, float* distances) const = 0;

  static constexpr std::size_t kMostScoredAtOnce = 64;

 protected:
  VectorField(const Field& field, Index prototype);

  static OptionMap build_options(const Field& field);

  const CellFormat& format() const { return format_; }

  // The FP32 values of a cell that `quantize` applies to.
  virtual std::string_view quantized_part(std::string_view cell) const = 0;
  virtual Index build_from(const Vectors& vectors, Ids ids, const Context& context) const = 0;
  virtual void add_to(Index& index, const Vectors& vectors, Ids ids,
                      const Context& context) const = 0;

 private:
  Vectors vectors_from(const Cells& cells, std::size_t first, const Bits& dead,
                       std::vector<std::int64_t>& ids) const;

  CellFormat format_;
  Index prototype_;
  Metric metric_;
  float limit_;  // of the magnitudes that can be encoded
};

std::shared_ptr<const VectorField> dense_field(const Field& field);
std::shared_ptr<const VectorField> sparse_field(const Field& field);

}  // namespace nearmost
