#include "arguments.h"

namespace nearmost::java {
namespace {

// The callbacks fail by throwing a Thrown, which the C interface hands back.

nearmost_status report(void* context, const char* stage, std::uint64_t done, std::uint64_t total) {
  static const Upcall go_on("report", "(Lio/nearmost/CallContext;Ljava/lang/String;JJ)Z");
  const Frame frame;
  return go_on.test(static_cast<jobject>(context), from_utf8(stage), done, total)
             ? NEARMOST_OK
             : nearmost_fail(NEARMOST_CANCELLED, "the caller asked to stop");
}

jobject buffer_over(const void* bytes, std::size_t size) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): JNI has no read-only buffer
  return checked(env()->NewDirectByteBuffer(const_cast<void*>(bytes), array_size(size)));
}

nearmost_status read(void* input, const nearmost_range* ranges, std::size_t count) {
  static const Upcall fill("read", "(Lio/nearmost/InputCallback;[J[Ljava/lang/Object;)V");
  const Frame frame;
  std::vector<std::uint64_t> offsets(count);
  jobject buffers = new_objects(count, [&](std::size_t i) {
    offsets[i] = ranges[i].offset;
    return buffer_over(ranges[i].buffer, ranges[i].size);
  });
  fill.run(static_cast<jobject>(input), new_array(offsets.data(), count), buffers);
  return NEARMOST_OK;
}

nearmost_status write(void* output, const void* bytes, std::size_t size) {
  static const Upcall drain("write", "(Lio/nearmost/OutputCallback;Ljava/nio/ByteBuffer;)V");
  constexpr std::size_t kMostAtOnce = std::size_t{1} << 20;
  for (std::size_t done = 0; done < size; done += kMostAtOnce) {
    const Frame frame;
    drain.run(static_cast<jobject>(output), buffer_over(static_cast<const char*>(bytes) + done,
                                                        std::min(kMostAtOnce, size - done)));
  }
  return NEARMOST_OK;
}

}  // namespace

Argument<const char*>::Argument(jobject string) {
  if (string != nullptr) text_ = to_utf8(string);
}

Argument<nearmost_strings>::Argument(jobject strings) : texts_(length_of(strings)) {
  if (strings == nullptr) return;
  for (std::size_t i = 0; i < texts_.size(); ++i) {
    const Frame frame;
    texts_[i] = to_utf8(element_of(strings, i));
    pointers_.push_back(texts_[i].c_str());
  }
  pointers_.push_back(nullptr);
}

Argument<const nearmost_vectors*>::Argument(jobject vectors) {
  if (vectors == nullptr) return;
  const Frame frame;
  const Fields<nearmost_vectors> fields(vectors);
  nearmost_vectors rows{};
  rows.values = copy<float, "values">(fields).data();
  rows.count = fields.integer<"count">();
  rows.dimension = fields.integer<"dimension">();
  if (rows.dimension == 0) {
    rows.offsets = copy<std::uint64_t, "offsets">(fields).data();
    rows.coordinates = copy<std::uint32_t, "coordinates">(fields).data();
  }
  set(rows);
}

Argument<const nearmost_table*>::Argument(jobject table) {
  if (table == nullptr) return;
  const Frame frame;
  const Fields<nearmost_table> fields(table);
  jobject given = fields.object<"columns">("[Lio/nearmost/Column;");
  auto& columns = keep<std::vector<nearmost_column>>(length_of(given));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Frame one_column;
    columns[i] = to_column(element_of(given, i));
  }
  set({static_cast<std::size_t>(fields.integer<"rowCount">()), columns.size(), columns.data()});
}

nearmost_column Argument<const nearmost_table*>::to_column(jobject column) {
  const Fields<nearmost_column> fields(column);
  const char* bytes = copy<char, "values">(fields).data();
  const auto lengths = copy<std::uint64_t, "lengths">(fields);
  auto& texts = keep<std::vector<const char*>>(lengths.size());
  for (std::size_t i = 0, offset = 0; i < lengths.size(); offset += lengths[i++]) {
    texts[i] = bytes + offset;
  }
  return {.name = hold<const char*, "name">(fields),
          .type = fields.integer<"type">(),
          .values = texts.empty() ? bytes : static_cast<const void*>(texts.data()),
          .dimension = static_cast<std::size_t>(fields.integer<"dimension">()),
          .offsets = copy<std::uint64_t, "offsets">(fields).data(),
          .coordinates = copy<std::uint32_t, "coordinates">(fields).data(),
          .lengths = lengths.data(),
          .states = copy<std::uint8_t, "states">(fields).data()};
}

Argument<const nearmost_selection*>::Argument(jobject selection) {
  const Frame frame;
  const Fields<nearmost_selection> fields(selection);
  set({.filter = hold<const char*, "filter">(fields),
       .params = hold<const nearmost_table*, "params">(fields),
       .output_fields = hold<nearmost_strings, "outputFields">(fields),
       .include_vectors = fields.flag<"includeVectors">()});
}

Argument<const nearmost_query*>::Argument(jobject queries) {
  std::vector<nearmost_query> all(length_of(queries));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Frame frame;
    const Fields<nearmost_query> fields(element_of(queries, i));
    all[i] = {.field = hold<const char*, "field">(fields),
              .vectors = hold<const nearmost_vectors*, "vectors">(fields),
              .keys = hold<const nearmost_table*, "keys">(fields),
              .k = fields.integer<"k">(),
              .options = hold<nearmost_strings, "options">(fields)};
  }
  set_all(all);
}

Argument<const nearmost_context*>::Argument(jobject context) {
  if (context == nullptr) return;
  const Fields<nearmost_context> fields(context);
  // Progress comes on the calling thread, so the local reference serves.
  set({.threads = static_cast<std::size_t>(fields.integer<"threads">()),
       .progress = fields.flag<"isWatched">() ? report : nullptr,
       .user = context});
}

Argument<const nearmost_reader*>::Argument(jobject input) {
  set({.read = read,
       .user = env()->NewGlobalRef(input),
       .size = 0,
       .max_ranges =
           static_cast<std::size_t>(Fields<nearmost_reader>(input).integer<"maxRanges">()),
       .release = [](void* held) { env()->DeleteGlobalRef(static_cast<jobject>(held)); }});
}

Argument<const nearmost_sink*>::Argument(jobject output) { set({.write = write, .user = output}); }

}  // namespace nearmost::java
