#pragma once

#include <jni.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// JNI with exceptions: a Java exception is cleared at once, and travels as a Thrown.
namespace nearmost::java {

// A reference that any thread may use and drop.
using Shared = std::shared_ptr<_jobject>;

// Not a std::exception, so that the library and the C interface pass it on untouched.
struct Thrown {
  Shared throwable;
};

// Keeps the VM, and the class Native, which threads that Java didn't start could not find.
void start(JavaVM* vm, jclass native);
// This thread's, which is attached to the VM if need be.
JNIEnv* env();

Shared share(jobject object);
void throw_if_pending();

template <class T>
T checked(T result) {
  throw_if_pending();
  return result;
}

// Drops the local references made while it lives.
class Frame {
 public:
  Frame();
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();
};

// A static method of Native.
class Upcall {
 public:
  Upcall(const char* name, const char* signature);

  template <class... Arguments>
  jobject operator()(Arguments... arguments) const {
    return checked(env()->CallStaticObjectMethod(owner_, method_, arguments...));
  }

  template <class... Arguments>
  bool test(Arguments... arguments) const {
    return checked(env()->CallStaticBooleanMethod(owner_, method_, arguments...)) != JNI_FALSE;
  }

  template <class... Arguments>
  void run(Arguments... arguments) const {
    env()->CallStaticVoidMethod(owner_, method_, arguments...);
    throw_if_pending();
  }

 private:
  jclass owner_;
  jmethodID method_;
};

template <std::size_t kSize>
struct Name {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Name(const char (&given)[kSize]) { std::copy_n(given, kSize, text); }

  char text[kSize]{};
};

// Reads the fields of the Java class that stands for Owner. Each is looked up once, since that
// would cost a quick search several percent.
template <class Owner>
class Fields {
 public:
  explicit Fields(jobject object) : object_(object) {}

  template <Name kName>
  jint integer() const {
    return env()->GetIntField(object_, id<kName>("I"));
  }

  template <Name kName>
  bool flag() const {
    return env()->GetBooleanField(object_, id<kName>("Z")) != JNI_FALSE;
  }

  template <Name kName>
  jobject object(const char* signature) const {
    return env()->GetObjectField(object_, id<kName>(signature));
  }

 private:
  template <Name kName>
  jfieldID id(const char* signature) const {
    static jfieldID found =
        checked(env()->GetFieldID(env()->GetObjectClass(object_), kName.text, signature));
    return found;
  }

  jobject object_;
};

inline std::size_t length_of(jobject array) {
  return array == nullptr ? 0 : env()->GetArrayLength(static_cast<jarray>(array));
}

inline jobject element_of(jobject array, std::size_t index) {
  return env()->GetObjectArrayElement(static_cast<jobjectArray>(array), static_cast<jsize>(index));
}

// An array of primitives is copied rather than pinned, since a call may be long or call back.
void copy_from_array(jobject array, std::span<std::byte> bytes);
void copy_to_array(std::span<const std::byte> bytes, jobject array);
// Rejects a size that no Java array can have.
jsize array_size(std::size_t size);

// A copy of an array whose elements are as wide as T. Null stays null.
template <class T>
class Copied {
 public:
  explicit Copied(jobject array) : size_(length_of(array)) {
    if (array == nullptr) return;
    values_ = std::make_unique_for_overwrite<T[]>(size_);
    copy_from_array(array, std::as_writable_bytes(span()));
  }

  T* get() const { return values_.get(); }
  std::span<T> span() const { return {get(), size_}; }

 private:
  std::size_t size_;
  std::unique_ptr<T[]> values_;
};

// A byte[], int[] or long[], by the width of T. Null stays null.
template <class T>
jobject new_array(const T* values, std::size_t count) {
  if (values == nullptr) return nullptr;
  const jsize size = array_size(count);
  jobject array = sizeof(T) == 1   ? static_cast<jobject>(env()->NewByteArray(size))
                  : sizeof(T) == 4 ? static_cast<jobject>(env()->NewIntArray(size))
                                   : env()->NewLongArray(size);
  copy_to_array(std::as_bytes(std::span(values, count)), checked(array));
  return array;
}

// An Object[] of make(0), make(1) and so on.
template <class Make>
jobject new_objects(std::size_t count, const Make& make) {
  jclass type = checked(env()->FindClass("java/lang/Object"));
  jobjectArray array = checked(env()->NewObjectArray(array_size(count), type, nullptr));
  for (std::size_t i = 0; i < count; ++i) {
    const Frame frame;
    env()->SetObjectArrayElement(array, static_cast<jsize>(i), make(i));
  }
  return array;
}

// Java converts these, since JNI's own "UTF" is not UTF-8.
std::string to_utf8(jobject string);
jobject from_utf8(std::string_view text);

}  // namespace nearmost::java
