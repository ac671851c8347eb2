#include "arguments.h"

#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "boundary.h"

namespace nearmost::c {
namespace {

class CallbackReader final : public RangeReader {
 public:
  explicit CallbackReader(const nearmost_reader& reader) : reader_(reader) {}
  CallbackReader(const CallbackReader&) = delete;
  CallbackReader& operator=(const CallbackReader&) = delete;
  ~CallbackReader() override {
    if (reader_.release != nullptr) reader_.release(reader_.user);
  }

  void read(std::span<const ReadRange> ranges) const override {
    std::vector<nearmost_range> asked;
    asked.reserve(ranges.size());
    for (const auto& [offset, buffer] : ranges) {
      asked.push_back({offset, buffer.size(), buffer.data()});
    }
    call_back("read", [&] {
      return required(reader_.read, "the reader's read")(reader_.user, asked.data(), asked.size());
    });
  }

  std::optional<std::uint64_t> size() const override {
    return reader_.size == 0 ? std::nullopt : std::optional(reader_.size);
  }
  std::size_t max_ranges() const override { return reader_.max_ranges; }

 private:
  nearmost_reader reader_;
};

}  // namespace

std::variant<Rows, SparseRows> to_vectors(const nearmost_vectors* vectors) {
  const auto [values, count, dimension, offsets, coordinates] = *required(vectors, "vectors");
  if ((dimension == 0) == (offsets == nullptr)) {
    reject("vectors have either a dimension, if dense, or offsets, if sparse");
  }
  if (dimension != 0) {
    return Rows{span_of(values, checked_product(count, dimension), "values"), dimension};
  }
  return SparseRows{{offsets, count + 1},
                    span_of(coordinates, offsets[count], "coordinates"),
                    span_of(values, offsets[count], "values")};
}

Rows to_dense(const nearmost_vectors* vectors) {
  const auto rows = to_vectors(vectors);
  if (!std::holds_alternative<Rows>(rows)) reject("a trainer or a writer takes dense vectors");
  return std::get<Rows>(rows);
}

Ids to_ids(const std::int64_t* ids, std::size_t count) { return {ids, ids == nullptr ? 0 : count}; }

Context to_context(const nearmost_context* context) {
  if (context == nullptr) return {};
  Context converted{.threads = context->threads};
  if (context->progress == nullptr) return converted;
  converted.progress = [context](const Progress& progress) {
    const std::string stage(progress.stage);
    call_back("progress", [&] {
      return context->progress(context->user, stage.c_str(), progress.done, progress.total);
    });
  };
  return converted;
}

std::shared_ptr<const RangeReader> to_reader(const nearmost_reader* reader) {
  return std::make_shared<CallbackReader>(*required(reader, "reader"));
}

CallbackSink::CallbackSink(const nearmost_sink* sink) : sink_(*required(sink, "sink")) {
  required(sink_.write, "the sink's write");
}

void CallbackSink::write(std::span<const std::byte> bytes) {
  call_back("write", [&] { return sink_.write(sink_.user, bytes.data(), bytes.size()); });
}

}  // namespace nearmost::c
