#include "training.h"

#include "arrays.h"
#include "io/output.h"
#include "nearmost/writer.h"
#include "streams.h"

namespace nearmost::python {
namespace {

using namespace nb::literals;

void make_training(Training* self, nb::handle options, const nb::kwargs& arrays) {
  Model model;
  for (const auto [key, value] : arrays) {
    const nb::str name(key);
    const Array<const float> array = to_floats(value, name.c_str());
    model[name.c_str()].assign(array.values.begin(), array.values.end());
  }
  new (self) Training(to_options(options), std::move(model));
}

nb::dict options_of(const Training& training) { return from_options(training.options().values); }

nb::dict model_of(const Training& training) {
  nb::dict arrays;
  for (const auto& [name, values] : training.model()) {
    arrays[name.c_str()] = array_of(values, {values.size()});
  }
  return arrays;
}

void save(const Training& training, nb::handle destination, nb::handle remote) {
  // Without the GIL, another thread could hand the original to a Writer.
  const Training copy(training.options(), training.model());
  Call call(nb::none(), Py_False);
  write_to(destination, remote, call, [&](auto& target, const Context&) { copy.save(target); });
}

Training load(nb::handle source, nb::handle remote) {
  const auto path = to_path(source);
  const auto reader = path ? nullptr : to_reader(source);
  const auto url_options = to_remote(path, remote);
  const nb::gil_scoped_release release;
  if (url_options) return Training::load(url_reader(path->native(), *url_options));
  return path ? Training::load(*path) : Training::load(reader);
}

nb::bytes file_of(const Training& training) {
  Spool file(UINT64_MAX);
  training.save(file);
  const SharedBytes contents = file.contents();
  return nb::bytes(contents.bytes.data(), contents.bytes.size());
}

void restore(Training* self, const nb::bytes& file) { new (self) Training(load(file, nb::none())); }

}  // namespace

void bind_training(nb::module_& module) {
  const auto remote = "remote"_a = nb::none();
  nb::class_<Training>(module, "Training", "Build options and a model, ready for one Writer.")
      .def("__init__", make_training, "options"_a, "model"_a,
           "Takes a model that was trained elsewhere, such as centroids=...")
      .def_prop_ro("options", options_of, "The options, with the type and the model's shape set.")
      .def_prop_ro("model", model_of, "A flat copy of each of the model's arrays, by name.")
      .def("save", save, "destination"_a.none(), nb::kw_only(), remote,
           "Writes to a path or an s3:// URL, atomically, or to an object with write().")
      .def_static("load", load, "source"_a.none(), nb::kw_only(), remote,
                  "Reads what save() wrote, from any source that open() takes. It runs no code.")
      .def("__getstate__", file_of)
      .def("__setstate__", restore);
}

}  // namespace nearmost::python
