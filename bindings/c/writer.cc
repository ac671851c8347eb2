#include "nearmost/writer.h"

#include "arguments.h"
#include "boundary.h"
#include "location.h"
#include "table_in.h"
#include "text.h"

using namespace nearmost;
using namespace nearmost::c;

struct nearmost_trainer : Trainer {};
struct nearmost_training : Training {};
struct nearmost_writer : Writer {};

nearmost_status nearmost_trainer_create(nearmost_strings options, nearmost_trainer** trainer) {
  return produce(trainer, [&] { return new nearmost_trainer{Trainer(to_options(options))}; });
}

nearmost_status nearmost_trainer_dimension(const nearmost_trainer* trainer, uint64_t* dimension) {
  return produce(dimension, [&] { return required(trainer, "trainer")->dimension(); });
}

nearmost_status nearmost_trainer_add(nearmost_trainer* trainer, const nearmost_vectors* vectors) {
  return guarded([&] { required(trainer, "trainer")->add(to_dense(vectors)); });
}

nearmost_status nearmost_trainer_finish(nearmost_trainer* trainer, const nearmost_context* context,
                                        nearmost_training** training) {
  return produce(training, [&] {
    return new nearmost_training{required(trainer, "trainer")->finish(to_context(context))};
  });
}

void nearmost_trainer_free(nearmost_trainer* trainer) { delete trainer; }

nearmost_status nearmost_training_of_model(nearmost_strings options, const nearmost_table* model,
                                           nearmost_training** training) {
  return produce(training, [&] {
    Model arrays;
    for (auto& [name, value] : to_document(model)) {
      auto* values = std::get_if<std::vector<float>>(&value);
      if (values == nullptr) reject("the model's column '{}' must be dense", name);
      arrays[name] = std::move(*values);
    }
    return new nearmost_training{Training(to_options(options), std::move(arrays))};
  });
}

void nearmost_training_free(nearmost_training* training) { delete training; }

nearmost_status nearmost_writer_create(nearmost_training* training, nearmost_writer** writer) {
  return produce(writer, [&] {
    return new nearmost_writer{Writer(std::move(*required<Training>(training, "training")))};
  });
}

nearmost_status nearmost_writer_dimension(const nearmost_writer* writer, uint64_t* dimension) {
  return produce(dimension, [&] { return required(writer, "writer")->dimension(); });
}

nearmost_status nearmost_writer_add(nearmost_writer* writer, const nearmost_vectors* vectors,
                                    const int64_t* ids, const nearmost_context* context) {
  return guarded([&] {
    const Rows rows = to_dense(vectors);
    required(writer, "writer")->add(to_ids(ids, rows.count()), rows, to_context(context));
  });
}

nearmost_status nearmost_writer_save(nearmost_writer* writer, const char* location,
                                     nearmost_strings options, const nearmost_context* context) {
  return guarded([&] {
    required(writer, "writer");
    save_to(location, options, context,
            [&](auto& target, const Context& each) { writer->write(target, each); });
  });
}

nearmost_status nearmost_writer_write(nearmost_writer* writer, const nearmost_sink* sink,
                                      const nearmost_context* context) {
  return guarded([&] {
    CallbackSink output(sink);
    required(writer, "writer")->write(output, to_context(context));
  });
}

void nearmost_writer_free(nearmost_writer* writer) { delete writer; }
