#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "call.h"
#include "nearmost/io.h"
#include "remote.h"
#include "values.h"

// Python objects as the core's readers and sinks.
namespace nearmost::python {

// A reference that any thread may drop.
std::shared_ptr<PyObject> share(nb::handle object);

// From bytes, a seekable file, or an object with pread_many(ranges).
std::shared_ptr<const RangeReader> to_reader(nb::handle source);

// Writes to an object with write(bytes), taking the GIL as needed.
class ObjectSink final : public Sink {
 public:
  explicit ObjectSink(nb::handle file);

  void write(std::span<const std::byte> bytes) override;
  // With the GIL held.
  void flush() const;

 private:
  nb::handle file_;
};

// Calls write(destination, context) with a path or a Sink, whichever `target` is.
template <class Write>
void write_to(nb::handle target, nb::handle remote, Call& call, const Write& write) {
  const auto path = to_path(target);
  if (const auto options = to_remote(path, remote)) {
    Call(nb::none(), Py_False).run([&](const Context& until_interrupted) {
      const auto produce = [&](Sink& sink) {
        const nb::gil_scoped_acquire acquire;
        call.run([&](const Context& context) { write(sink, context); });
      };
      write_to_url(path->native(), produce, *options, until_interrupted);
    });
    return;
  }
  if (path) {
    call.run([&](const Context& context) { write(*path, context); });
    return;
  }
  ObjectSink sink(target);
  call.run([&](const Context& context) { write(sink, context); });
  sink.flush();
}

}  // namespace nearmost::python
