#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearmost/error.h"
#include "nearmost/rows.h"
#include "nearmost/value.h"

namespace nearmost {

struct BatchData;

// Documents to write, given a column at a time. Collection::batch makes one. Values are checked
// and copied as they are set; a bad one fails its own row when the batch is written.
class Batch {
 public:
  // Puts a row's value in `value`, which holds the last row's, or returns false if the row leaves
  // the field out. An Error that it throws fails that row.
  using Reader = std::function<bool(std::size_t row, Value& value)>;

  explicit Batch(std::unique_ptr<BatchData> data);
  Batch(Batch&&) noexcept;
  Batch& operator=(Batch&&) noexcept;
  ~Batch();

  Batch& set(std::string_view field, const Reader& read);
  Batch& set(std::string_view field, std::span<const Value> values);
  Batch& set(std::string_view field, Rows vectors);

  // For the library's own use.
  const BatchData& data() const;

 private:
  std::unique_ptr<BatchData> data_;
};

struct Failure {
  std::size_t row = 0;
  ErrorCode code = ErrorCode::internal;
  std::string message;
};

// Every item that is not among the failures succeeded.
struct [[nodiscard]] WriteResult {
  std::size_t count = 0;          // the documents written, or deleted
  std::vector<Failure> failures;  // by ascending row

  bool ok() const { return failures.empty(); }
};

}  // namespace nearmost
