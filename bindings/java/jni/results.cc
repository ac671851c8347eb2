#include "results.h"

#include "boundary.h"
#include "filter/scalars.h"

namespace nearmost::java {
namespace {

jobject from_column(const nearmost_column& column, std::size_t rows) {
  static const Upcall make("column", "(Ljava/lang/String;II[B[J[J[I[B)Lio/nearmost/Column;");
  const std::size_t entries = column.offsets != nullptr
                                  ? column.offsets[rows]
                                  : rows * std::max<std::size_t>(column.dimension, 1);
  const auto type = column.type >= NEARMOST_DENSE ? Type::float32 : static_cast<Type>(column.type);
  std::string texts;
  for (std::size_t i = 0; is_text(type) && i < entries; ++i) {
    texts.append(static_cast<const char* const*>(column.values)[i], column.lengths[i]);
  }
  jobject values = is_text(type) ? new_array(texts.data(), texts.size())
                                 : new_array(static_cast<const char*>(column.values),
                                             entries * scalar_width(type));
  return make(from_utf8(column.name), column.type, static_cast<jint>(column.dimension), values,
              new_array(column.lengths, entries), new_array(column.offsets, rows + 1),
              new_array(column.coordinates, entries), new_array(column.states, rows));
}

void raise(ErrorCode code, const char* message) {
  static const Upcall make("failure", "(ILjava/lang/String;)Lio/nearmost/NearmostException;");
  env()->Throw(static_cast<jthrowable>(make(static_cast<jint>(code), from_utf8(message))));
}

}  // namespace

jobject Result<nearmost_strings>::take(nearmost_strings strings) {
  const std::shared_ptr<const char* const> owner(strings, nearmost_strings_free);
  std::size_t count = 0;
  while (strings[count] != nullptr) ++count;
  return new_objects(count, [&](std::size_t i) { return from_utf8(strings[i]); });
}

jobject Result<nearmost_table*>::take(nearmost_table* table) {
  static const Upcall make("table", "(I[Ljava/lang/Object;)Lio/nearmost/Table;");
  if (table == nullptr) return nullptr;
  const std::shared_ptr<nearmost_table> owner(table, nearmost_table_free);
  return make(array_size(table->row_count), new_objects(table->column_count, [&](std::size_t i) {
                return from_column(table->columns[i], table->row_count);
              }));
}

void check(nearmost_status status) {
  if (status == NEARMOST_OK) return;
  if (const std::exception_ptr thrown = c::take_foreign_exception()) std::rethrow_exception(thrown);
  throw Error(static_cast<ErrorCode>(status), nearmost_error_message());
}

void raise_in_java() noexcept {
  // The outer handler takes a callback's exception, or one that came of making ours.
  try {
    try {
      throw;
    } catch (const Error& error) {
      raise(error.code(), error.what());
    } catch (const std::bad_alloc&) {
      raise(ErrorCode::resource_exhausted, "out of memory");
    } catch (const std::exception& error) {
      raise(ErrorCode::internal, error.what());
    }
  } catch (const Thrown& thrown) {
    env()->Throw(static_cast<jthrowable>(thrown.throwable.get()));
  } catch (...) {
    env()->ThrowNew(env()->FindClass("java/lang/OutOfMemoryError"), "no native memory is left");
  }
}

}  // namespace nearmost::java
