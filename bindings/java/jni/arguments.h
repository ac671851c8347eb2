#pragma once

#include <nearmost.h>

#include <bit>
#include <optional>

#include "jvm.h"

// Argument<T> makes a C function's parameter of type T from the Java type that kSignature names,
// and holds its memory for the call.
namespace nearmost::java {

// A number, or a handle as its address.
template <class T>
class Argument {
 public:
  using Java = std::conditional_t<sizeof(T) == 4, jint, jlong>;
  static constexpr const char* kSignature = sizeof(T) == 4 ? "I" : "J";

  explicit Argument(Java value) : value_(std::bit_cast<T>(value)) {}
  T get() const { return value_; }

 private:
  T value_;
};

// What get() returns may point into the argument, so it stays where it was made.
struct FromObject {
  using Java = jobject;

  FromObject() = default;
  FromObject(const FromObject&) = delete;
  FromObject& operator=(const FromObject&) = delete;
};

template <class T>
struct ArrayIn : FromObject, Copied<T> {
  explicit ArrayIn(jobject array) : Copied<T>(array) {}
};

template <>
struct Argument<const void*> : ArrayIn<std::byte> {
  static constexpr const char* kSignature = "[B";
  using ArrayIn::ArrayIn;
};

template <>
struct Argument<const std::int64_t*> : ArrayIn<std::int64_t> {
  static constexpr const char* kSignature = "[J";
  using ArrayIn::ArrayIn;
};

template <>
struct Argument<const double*> : ArrayIn<double> {
  static constexpr const char* kSignature = "[D";
  using ArrayIn::ArrayIn;
};

// An array that the call fills. `Element` is as wide as the Java array's.
template <class T, class Element = T>
class ArrayOut : public FromObject {
 public:
  explicit ArrayOut(jobject array)
      : array_(array), values_(length_of(array) * sizeof(Element) / sizeof(T)) {}

  T* get() { return values_.data(); }
  void copy_back() const { copy_to_array(std::as_bytes(std::span(values_)), array_); }

 private:
  jobject array_;
  std::vector<T> values_;
};

template <>
struct Argument<std::int64_t*> : ArrayOut<std::int64_t> {
  static constexpr const char* kSignature = "[J";
  using ArrayOut::ArrayOut;
};

template <>
struct Argument<float*> : ArrayOut<float> {
  static constexpr const char* kSignature = "[F";
  using ArrayOut::ArrayOut;
};

template <>
struct Argument<nearmost_stats*> : ArrayOut<nearmost_stats, jlong> {
  static_assert(sizeof(nearmost_stats) == 8 * sizeof(jlong), "SearchStats.java has its layout");
  static constexpr const char* kSignature = "[J";
  using ArrayOut::ArrayOut;
};

template <>
class Argument<const char*> : public FromObject {
 public:
  static constexpr const char* kSignature = "Ljava/lang/String;";

  explicit Argument(jobject string);
  const char* get() const { return text_ ? text_->c_str() : nullptr; }

 private:
  std::optional<std::string> text_;
};

template <>
class Argument<nearmost_strings> : public FromObject {
 public:
  static constexpr const char* kSignature = "[Ljava/lang/String;";

  explicit Argument(jobject strings);
  nearmost_strings get() const { return pointers_.empty() ? nullptr : pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

// A C struct and the memory that it points to. Null stays null.
template <class Struct>
class StructFrom : public FromObject {
 public:
  const Struct* get() const { return value_; }

 protected:
  // These two convert a field, which lives as long as this.
  template <class T, Name kName, class Owner>
  T hold(const Fields<Owner>& fields) {
    return keep<Argument<T>>(fields.template object<kName>(Argument<T>::kSignature)).get();
  }

  template <class T, Name kName, class Owner>
  std::span<T> copy(const Fields<Owner>& fields) {
    const char* signature = std::is_same_v<T, float> ? "[F"
                            : sizeof(T) == 8         ? "[J"
                            : sizeof(T) == 4         ? "[I"
                                                     : "[B";
    return keep<Copied<T>>(fields.template object<kName>(signature)).span();
  }

  template <class Held, class From>
  Held& keep(const From& from) {
    const auto held = std::make_shared<Held>(from);
    held_.push_back(held);
    return *held;
  }

  void set(const Struct& value) { value_ = &keep<Struct>(value); }
  void set_all(const std::vector<Struct>& values) {
    value_ = keep<std::vector<Struct>>(values).data();
  }

 private:
  const Struct* value_ = nullptr;
  std::vector<std::shared_ptr<void>> held_;
};

template <>
struct Argument<const nearmost_vectors*> : StructFrom<nearmost_vectors> {
  static constexpr const char* kSignature = "Lio/nearmost/Vectors;";
  explicit Argument(jobject vectors);
};

template <>
struct Argument<const nearmost_table*> : StructFrom<nearmost_table> {
  static constexpr const char* kSignature = "Lio/nearmost/Table;";
  explicit Argument(jobject table);

 private:
  nearmost_column to_column(jobject column);
};

template <>
struct Argument<const nearmost_selection*> : StructFrom<nearmost_selection> {
  static constexpr const char* kSignature = "Lio/nearmost/Selection;";
  explicit Argument(jobject selection);
};

template <>
struct Argument<const nearmost_query*> : StructFrom<nearmost_query> {
  static constexpr const char* kSignature = "[Lio/nearmost/VectorQuery;";
  explicit Argument(jobject queries);
};

template <>
struct Argument<const nearmost_context*> : StructFrom<nearmost_context> {
  static constexpr const char* kSignature = "Lio/nearmost/CallContext;";
  explicit Argument(jobject context);
};

template <>
struct Argument<const nearmost_reader*> : StructFrom<nearmost_reader> {
  static constexpr const char* kSignature = "Lio/nearmost/InputCallback;";
  explicit Argument(jobject input);
};

template <>
struct Argument<const nearmost_sink*> : StructFrom<nearmost_sink> {
  static constexpr const char* kSignature = "Lio/nearmost/OutputCallback;";
  explicit Argument(jobject output);
};

}  // namespace nearmost::java
