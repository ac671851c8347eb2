#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "codec/product_code.h"
#include "scan/code_space.h"
#include "scan/table_part.h"

namespace nearmost {

// Product codes y of rows less their list's centre c. With m a fixed origin near the data,
//   |q - c - y|^2 = |q - c|^2 + (|y|^2 + 2 <c - m, y>) - 2 <q - m, y>
// of which the bracket is kept with each row, so one set of tables serves all of a query's lists.
// cosine is half of that, between unit vectors.
class ProductSpace final : public CodeSpace {
 public:
  // `rotation` is empty, or the [dimension][dimension] matrix that queries are multiplied by.
  ProductSpace(Metric metric, ProductCode code, std::vector<float> rotation,
               std::vector<float> origin);

  std::size_t prepared_bytes() const override;
  Query prepare(const Query& query, std::byte* room) const override;

 private:
  friend class ProductPart;

  // What the squared distance is multiplied by; 0 for inner product.
  float weight() const;

  Metric metric_;
  ProductCode code_;
  std::vector<float> rotation_;
  std::vector<const std::byte*> rotation_rows_;
  std::vector<float> origin_;
};

// Sums a query's tables, rounded down to bytes, and decodes the rows that those cannot rule out.
class ProductPart final : public TablePart {
 public:
  // Each column has one code byte of every row.
  ProductPart(std::shared_ptr<const ProductSpace> space, const RowRun& run,
              std::span<const SharedBytes> columns, std::span<const float> centre);

  void append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const override;

 private:
  void bind(const Query& query, Binding& binding) const override;
  void score(Binding& binding, std::span<const std::uint32_t> rows,
             float* distances) const override;
  void decode(std::size_t row, float* vector) const;

  std::shared_ptr<const ProductSpace> space_;
};

}  // namespace nearmost
