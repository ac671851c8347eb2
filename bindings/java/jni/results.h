#pragma once

#include <nearmost.h>

#include <bit>

#include "jvm.h"

// Result<T> takes what a C function hands out, and gives it as the Java type that kSignature names.
namespace nearmost::java {

// A number, or a handle as its address.
template <class T>
struct Result {
  using Java = jlong;
  static constexpr const char* kSignature = "J";
  static jlong take(T value) { return std::bit_cast<jlong>(value); }
};

template <>
struct Result<bool> {
  using Java = jboolean;
  static constexpr const char* kSignature = "Z";
  static jboolean take(bool value) { return static_cast<jboolean>(value); }
};

template <>
struct Result<nearmost_strings> {
  using Java = jobject;
  static constexpr const char* kSignature = "[Ljava/lang/Object;";
  static jobject take(nearmost_strings strings);
};

template <>
struct Result<nearmost_table*> {
  using Java = jobject;
  static constexpr const char* kSignature = "Lio/nearmost/Table;";
  static jobject take(nearmost_table* table);
};

// Throws what a failed C function caught.
void check(nearmost_status status);
// Inside a catch block, hands the exception to Java.
void raise_in_java() noexcept;

}  // namespace nearmost::java
