#pragma once

#include <nearmost.h>

#include <memory>
#include <variant>

#include "nearmost/context.h"
#include "nearmost/io.h"
#include "nearmost/rows.h"
#include "nearmost/sparse.h"

// The C structs that stand for vectors and for callbacks, as the core takes them.
namespace nearmost::c {

std::variant<Rows, SparseRows> to_vectors(const nearmost_vectors* vectors);
Rows to_dense(const nearmost_vectors* vectors);
Ids to_ids(const std::int64_t* ids, std::size_t count);

Context to_context(const nearmost_context* context);
std::shared_ptr<const RangeReader> to_reader(const nearmost_reader* reader);

class CallbackSink final : public Sink {
 public:
  explicit CallbackSink(const nearmost_sink* sink);

  void write(std::span<const std::byte> bytes) override;

 private:
  nearmost_sink sink_;
};

}  // namespace nearmost::c
