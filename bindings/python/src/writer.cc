#include "nearmost/writer.h"

#include "arrays.h"
#include "bindings.h"
#include "shards.h"
#include "streams.h"
#include "training.h"

namespace nearmost::python {
namespace {

using namespace nb::literals;

using SharedTrainer = Exclusive<Trainer>;
using SharedWriter = Exclusive<Writer>;

std::size_t sample_size(SharedTrainer& shared) {
  const nb::gil_scoped_release release;
  return shared.use([](const Trainer& trainer) { return trainer.sample_size(); });
}

void add_sample(SharedTrainer& shared, nb::handle input) {
  const Vectors vectors = to_vectors(input, "vectors");
  const nb::gil_scoped_release release;
  shared.use([&](Trainer& trainer) { trainer.add(vectors.rows); });
}

Training finish(SharedTrainer& shared, nb::handle threads, nb::handle progress) {
  return Call(threads, progress).run([&](const Context& context) {
    return shared.use([&](Trainer& trainer) { return trainer.finish(context); });
  });
}

void add_rows(SharedWriter& shared, nb::handle given_ids, nb::handle input, nb::handle threads,
              nb::handle progress) {
  const Vectors vectors = to_vectors(input, "vectors");
  const auto ids = to_ids(given_ids, vectors.rows);
  Call(threads, progress).run([&](const Context& context) {
    shared.use([&](Writer& writer) { writer.add(ids.values, vectors.rows, context); });
  });
}

void write(SharedWriter& shared, nb::handle destination, nb::handle remote, nb::handle threads,
           nb::handle progress) {
  Call call(threads, progress);
  write_to(destination, remote, call, [&](auto& target, const Context& context) {
    shared.use([&](Writer& writer) { writer.write(target, context); });
  });
}

}  // namespace

void bind_writer(nb::module_& module) {
  const auto threads = "threads"_a = nb::none();
  const auto progress = "progress"_a = nb::none();
  bind_training(module);
  bind_shards(module);
  nb::class_<SharedTrainer>(module, "Trainer", "Keeps a bounded sample of the rows it is shown.")
      .def(
          "__init__",
          [](SharedTrainer* self, nb::handle options) {
            new (self) SharedTrainer(Trainer(to_options(options)));
          },
          "options"_a)
      .def_prop_ro("sample_size", sample_size, "The most rows that it keeps; 0 if it needs none.")
      .def("add", add_sample, "vectors"_a.none(), "Shows it rows. They are not indexed.")
      .def("finish", finish, nb::kw_only(), threads, progress, "Trains, and uses up the trainer.");
  nb::class_<SharedWriter>(module, "Writer", "Collects rows and writes them as one index file.")
      .def(
          "__init__",
          [](SharedWriter* self, Training& training) {
            new (self) SharedWriter(Writer(std::move(training)));
          },
          "training"_a)
      .def("add", add_rows, "ids"_a.none(), "vectors"_a.none(), nb::kw_only(), threads, progress,
           "Adds the whole batch or none of it. With ids=None, rows are numbered as they come.")
      .def("write", write, "destination"_a.none(), nb::kw_only(), "remote"_a = nb::none(), threads,
           progress,
           "Writes every row so far to a path or URL, atomically, or to an object with write().");
}

}  // namespace nearmost::python
