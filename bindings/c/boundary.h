#pragma once

#include <nearmost.h>

#include <exception>
#include <span>
#include <string_view>

#include "base/fail.h"
#include "base/function_ref.h"

// Where exceptions become statuses and back, and where a caller's pointers are checked.
namespace nearmost::c {

// Runs the body of a C function. No exception leaves it.
nearmost_status guarded(FunctionRef<void()> body) noexcept;

// Runs a caller's callback, and throws if that fails.
void call_back(std::string_view name, FunctionRef<nearmost_status()> callback);

// What this thread's last failing call caught, if that was no std::exception. It lets a binding
// written in C++ carry its language's exception from a callback to the caller.
std::exception_ptr take_foreign_exception();

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) reject("{} is NULL", name);
  return pointer;
}

template <class T>
std::span<T> span_of(T* first, std::size_t count, std::string_view name) {
  return {count == 0 ? first : required(first, name), count};
}

// For a function whose last parameter takes what `make` returns.
template <class T, class Make>
nearmost_status produce(T* result, const Make& make) noexcept {
  return guarded([&] {
    T& place = *required(result, "the pointer for the result");
    place = make();
  });
}

}  // namespace nearmost::c
