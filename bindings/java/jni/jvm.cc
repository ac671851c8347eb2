#include "jvm.h"

#include <cstring>

#include "base/fail.h"

namespace nearmost::java {
namespace {

constexpr jint kMostLocalReferences = 32;

JavaVM* the_vm = nullptr;
jclass native_class = nullptr;

// As a daemon, so that the library's idle workers don't keep the VM alive.
struct Attachment {
  Attachment() {
    if (the_vm->AttachCurrentThreadAsDaemon(&environment, nullptr) != JNI_OK) {
      fail(ErrorCode::resource_exhausted, "a thread could not join the Java VM");
    }
  }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { the_vm->DetachCurrentThread(); }

  void* environment = nullptr;
};

template <class Copy>
void while_pinned(jobject array, jint mode, const Copy& copy) {
  void* elements = env()->GetPrimitiveArrayCritical(static_cast<jarray>(array), nullptr);
  if (elements == nullptr) {
    throw_if_pending();
    throw std::bad_alloc();
  }
  copy(elements);
  env()->ReleasePrimitiveArrayCritical(static_cast<jarray>(array), elements, mode);
}

}  // namespace

void start(JavaVM* vm, jclass native) {
  the_vm = vm;
  native_class = static_cast<jclass>(env()->NewGlobalRef(native));
}

JNIEnv* env() {
  void* environment = nullptr;
  if (the_vm->GetEnv(&environment, JNI_VERSION_1_8) != JNI_OK) {
    thread_local const Attachment attachment;
    environment = attachment.environment;
  }
  return static_cast<JNIEnv*>(environment);
}

Shared share(jobject object) {
  return {env()->NewGlobalRef(object), [](jobject held) { env()->DeleteGlobalRef(held); }};
}

void throw_if_pending() {
  if (env()->ExceptionCheck() == JNI_FALSE) return;
  jthrowable pending = env()->ExceptionOccurred();
  env()->ExceptionClear();
  throw Thrown{share(pending)};  // NOLINT(bugprone-std-exception-baseclass)
}

Frame::Frame() {
  if (checked(env()->PushLocalFrame(kMostLocalReferences)) != JNI_OK) throw std::bad_alloc();
}

Frame::~Frame() { env()->PopLocalFrame(nullptr); }

Upcall::Upcall(const char* name, const char* signature)
    : owner_(native_class), method_(checked(env()->GetStaticMethodID(owner_, name, signature))) {}

void copy_from_array(jobject array, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  while_pinned(array, JNI_ABORT,
               [&](void* from) { std::memcpy(bytes.data(), from, bytes.size()); });
}

void copy_to_array(std::span<const std::byte> bytes, jobject array) {
  if (bytes.empty()) return;
  while_pinned(array, 0, [&](void* to) { std::memcpy(to, bytes.data(), bytes.size()); });
}

jsize array_size(std::size_t size) {
  if (size > INT32_MAX) fail(ErrorCode::resource_exhausted, "no Java array holds {} items", size);
  return static_cast<jsize>(size);
}

std::string to_utf8(jobject string) {
  static const Upcall encode("encode", "(Ljava/lang/String;)[B");
  auto* given = static_cast<jstring>(string);
  // Only ASCII without a NUL takes one byte a character, and there the two agree.
  if (const jsize size = given == nullptr ? 0 : env()->GetStringLength(given);
      size != 0 && size == env()->GetStringUTFLength(given)) {
    std::string text(size, '\0');
    env()->GetStringUTFRegion(given, 0, size, text.data());
    return text;
  }
  const Frame frame;
  jobject bytes = encode(string);
  std::string text(length_of(bytes), '\0');
  copy_from_array(bytes, std::as_writable_bytes(std::span(text)));
  return text;
}

jobject from_utf8(std::string_view text) {
  static const Upcall decode("decode", "([B)Ljava/lang/String;");
  return decode(new_array(text.data(), text.size()));
}

}  // namespace nearmost::java
