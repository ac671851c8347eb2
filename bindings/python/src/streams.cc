#include "streams.h"

#include <algorithm>

namespace nearmost::python {
namespace {

std::optional<std::uint64_t> optional_size(nb::handle object, const char* name) {
  const nb::object value = nb::getattr(object, name, nb::none());
  if (PyIndex_Check(value.ptr()) == 0) return std::nullopt;
  return to_size(value, name);
}

class ObjectReader final : public RangeReader {
 public:
  explicit ObjectReader(nb::handle object)
      : object_(share(object)),
        size_(optional_size(object, "size")),
        max_ranges_(optional_size(object, "max_ranges_per_read").value_or(0)) {}

  void read(std::span<const ReadRange> ranges) const override {
    const nb::gil_scoped_acquire acquire;
    nb::list request;
    for (const auto& [offset, buffer] : ranges)
      request.append(nb::make_tuple(offset, buffer.size()));
    const nb::list replies(nb::handle(object_.get()).attr("pread_many")(request));
    if (replies.size() != ranges.size()) {
      reject("pread_many returned {} items for {} ranges", replies.size(), ranges.size());
    }
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const ByteView reply(replies[i], "each item from pread_many");
      if (reply.bytes().size() != ranges[i].buffer.size()) {
        fail(ErrorCode::data_loss, "the input gave {} bytes for the {} at offset {}",
             reply.bytes().size(), ranges[i].buffer.size(), ranges[i].offset);
      }
      std::ranges::copy(reply.bytes(), ranges[i].buffer.begin());
    }
  }

  std::optional<std::uint64_t> size() const override { return size_; }
  std::size_t max_ranges() const override { return max_ranges_; }

 private:
  std::shared_ptr<PyObject> object_;
  std::optional<std::uint64_t> size_;
  std::size_t max_ranges_;
};

}  // namespace

std::shared_ptr<PyObject> share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire acquire;
            Py_DECREF(held);
          }};
}

std::shared_ptr<const RangeReader> to_reader(nb::handle source) {
  if (nb::hasattr(source, "pread_many")) return std::make_shared<ObjectReader>(source);
  if (nb::hasattr(source, "seek") && nb::hasattr(source, "read")) {
    return std::make_shared<ObjectReader>(
        nb::module_::import_("nearmost._remote").attr("FileRanges")(source));
  }
  if (PyObject_CheckBuffer(source.ptr()) == 0) {
    reject("the source must be a path, bytes or an object with pread_many or seek, not a {}",
           nb::inst_name(source).c_str());
  }
  // Copies anything but bytes, since only those cannot change under a search.
  const nb::bytes bytes(source);
  return memory_reader(ByteView(bytes, "the source").bytes(), share(bytes));
}

ObjectSink::ObjectSink(nb::handle file) : file_(file) {
  if (!nb::hasattr(file, "write")) {
    reject("the destination must be a path or an object with write, not a {}",
           nb::inst_name(file).c_str());
  }
}

void ObjectSink::write(std::span<const std::byte> bytes) {
  const nb::gil_scoped_acquire acquire;
  while (!bytes.empty()) {
    // An unbuffered file may take only some of the bytes, and says how many.
    const nb::object taken = file_.attr("write")(nb::bytes(bytes.data(), bytes.size()));
    if (!PyLong_CheckExact(taken.ptr())) return;
    const std::uint64_t count = to_size(taken, "the result of write");
    if (count == 0) fail(ErrorCode::unavailable, "the destination's write took no bytes");
    bytes = bytes.subspan(std::min(count, bytes.size()));
  }
}

void ObjectSink::flush() const {
  if (nb::hasattr(file_, "flush")) file_.attr("flush")();
}

}  // namespace nearmost::python
