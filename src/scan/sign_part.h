#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "codec/sign_code.h"
#include "scan/table_part.h"

namespace nearmost {

// Scans the sign bits, and reads the magnitudes only of the rows that their error bound cannot
// rule out. A query's prepared form is its vector in code space.
class SignPart final : public TablePart {
 public:
  // `run.rows` holds rows of this format, and `centroid` is in code space.
  SignPart(const SignFormat& format, const RowRun& run, std::span<const float> centroid);

  // The vectors are in code space.
  void append_to(std::vector<std::int64_t>& ids, std::vector<float>& vectors) const override;

 private:
  void bind(const Query& query, Binding& binding) const override;
  void score(Binding& binding, std::span<const std::uint32_t> rows,
             float* distances) const override;
  const std::byte* row(std::size_t index) const {
    return run().rows.bytes.data() + index * format_.row_bytes();
  }

  SignFormat format_;
};

}  // namespace nearmost
