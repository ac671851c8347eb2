// Each native method of the class Native is a C function. Its Java signature is derived from the
// C one, so the VM refuses to load the library if the two sides disagree.
#include <tuple>
#include <utility>

#include "arguments.h"
#include "results.h"

namespace nearmost::java {
namespace {

struct NativeMethod {
  const char* name;
  std::string signature;
  void* function;
};

template <class T>
struct Held {
  explicit Held(typename Argument<T>::Java given) : argument(given) {}

  void finish() const {
    if constexpr (requires { argument.copy_back(); }) argument.copy_back();
  }

  Argument<T> argument;
};

// Out is what kFunction's last parameter points to, or void if it hands out nothing.
template <auto kFunction, class Out, class... In>
struct Bridge {
  static auto run(Held<In>&&... held) {
    if constexpr (!std::is_void_v<Out>) {
      Out result{};
      check(kFunction(held.argument.get()..., &result));
      (held.finish(), ...);
      return Result<Out>::take(result);
    } else if constexpr (std::is_void_v<std::invoke_result_t<decltype(kFunction), In...>>) {
      kFunction(held.argument.get()...);
    } else {
      check(kFunction(held.argument.get()...));
      (held.finish(), ...);
    }
  }

  static auto call(JNIEnv*, jclass, typename Argument<In>::Java... given) noexcept {
    using Java = decltype(run(Held<In>(given)...));
    try {
      return run(Held<In>(given)...);
    } catch (...) {
      raise_in_java();
      return Java();
    }
  }

  static NativeMethod named(const char* name) {
    std::string signature = (std::string("(") + ... + Argument<In>::kSignature) + ")";
    if constexpr (std::is_void_v<Out>) {
      signature += 'V';
    } else {
      signature += Result<Out>::kSignature;
    }
    return {name, signature, reinterpret_cast<void*>(call)};
  }
};

template <class Status, class... Parameters>
std::tuple<Parameters...> parameters_of(Status (*)(Parameters...));

// With kReturns, the last parameter becomes the Java method's result.
template <auto kFunction, bool kReturns = false>
NativeMethod action(const char* name) {
  using All = decltype(parameters_of(kFunction));
  constexpr std::size_t kInputs = std::tuple_size_v<All> - (kReturns ? 1 : 0);
  using Last = std::tuple_element_t<std::tuple_size_v<All> - 1, All>;
  using Out = std::conditional_t<kReturns, std::remove_pointer_t<Last>, void>;
  return [&]<std::size_t... kEach>(std::index_sequence<kEach...>) {
    return Bridge<kFunction, Out, std::tuple_element_t<kEach, All>...>::named(name);
  }(std::make_index_sequence<kInputs>());
}

template <auto kFunction>
NativeMethod getter(const char* name) {
  return action<kFunction, true>(name);
}

// Java raises the rows' failures itself, with their list.
nearmost_status write_documents(nearmost_collection* collection, nearmost_change change,
                                const nearmost_table* documents, std::int64_t* count,
                                nearmost_table** failures) {
  std::uint64_t written = 0;
  const nearmost_status status =
      nearmost_collection_write(collection, change, documents, &written, failures);
  *count = static_cast<std::int64_t>(written);
  return *failures != nullptr ? NEARMOST_OK : status;
}

// One of the names that a nearmost_stats points to.
jobject constant_text(JNIEnv* environment, jclass, jlong address) {
  return environment->NewStringUTF(std::bit_cast<const char*>(address));
}

std::vector<NativeMethod> native_methods() {
  return {
      {"constantText", "(J)Ljava/lang/String;", reinterpret_cast<void*>(constant_text)},
      getter<nearmost_library_info>("libraryInfo"),
      getter<nearmost_estimate_size>("estimateSize"),

      getter<nearmost_filter_of_ids>("filterOfIds"),
      getter<nearmost_filter_of_roaring>("filterOfRoaring"),
      action<nearmost_filter_free>("filterFree"),

      getter<nearmost_index_build>("indexBuild"),
      getter<nearmost_index_open>("indexOpen"),
      getter<nearmost_index_open_reader>("indexOpenReader"),
      action<nearmost_index_free>("indexFree"),
      getter<nearmost_index_info>("indexInfo"),
      action<nearmost_index_search>("indexSearch"),
      getter<nearmost_index_search_groups>("indexSearchGroups"),
      action<nearmost_index_add>("indexAdd"),
      action<nearmost_index_calibrate>("indexCalibrate"),
      action<nearmost_index_optimize_for_search>("indexOptimizeForSearch"),
      getter<nearmost_index_verify>("indexVerify"),
      action<nearmost_index_save>("indexSave"),
      action<nearmost_index_write>("indexWrite"),
      getter<nearmost_index_centroids>("indexCentroids"),
      getter<nearmost_index_read_list>("indexReadList"),

      getter<nearmost_trainer_create>("trainerCreate"),
      getter<nearmost_trainer_dimension>("trainerDimension"),
      action<nearmost_trainer_add>("trainerAdd"),
      getter<nearmost_trainer_finish>("trainerFinish"),
      action<nearmost_trainer_free>("trainerFree"),
      getter<nearmost_training_of_model>("trainingOfModel"),
      action<nearmost_training_free>("trainingFree"),
      getter<nearmost_writer_create>("writerCreate"),
      getter<nearmost_writer_dimension>("writerDimension"),
      action<nearmost_writer_add>("writerAdd"),
      action<nearmost_writer_save>("writerSave"),
      action<nearmost_writer_write>("writerWrite"),
      action<nearmost_writer_free>("writerFree"),

      getter<nearmost_collection_create>("collectionCreate"),
      getter<nearmost_collection_open>("collectionOpen"),
      action<nearmost_collection_close>("collectionClose"),
      action<nearmost_collection_destroy>("collectionDestroy"),
      action<nearmost_collection_free>("collectionFree"),
      getter<nearmost_collection_schema>("collectionSchema"),
      getter<nearmost_collection_size>("collectionSize"),
      getter<nearmost_collection_stats>("collectionStats"),
      getter<write_documents>("collectionWrite"),
      getter<nearmost_collection_delete_by_filter>("collectionDeleteByFilter"),
      getter<nearmost_collection_fetch>("collectionFetch"),
      getter<nearmost_collection_query>("collectionQuery"),
      getter<nearmost_collection_group_by_query>("collectionGroupByQuery"),
      getter<nearmost_collection_multi_query>("collectionMultiQuery"),
      getter<nearmost_collection_scan>("collectionScan"),
      getter<nearmost_cursor_next>("cursorNext"),
      action<nearmost_cursor_free>("cursorFree"),
      action<nearmost_collection_flush>("collectionFlush"),
      action<nearmost_collection_optimize>("collectionOptimize"),
      action<nearmost_collection_create_index>("collectionCreateIndex"),
      action<nearmost_collection_drop_index>("collectionDropIndex"),
      action<nearmost_collection_add_field>("collectionAddField"),
      action<nearmost_collection_refresh>("collectionRefresh"),
      action<nearmost_collection_verify>("collectionVerify"),
      action<nearmost_collection_backup>("collectionBackup"),
  };
}

}  // namespace
}  // namespace nearmost::java

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) try {
  void* environment = nullptr;
  if (vm->GetEnv(&environment, JNI_VERSION_1_8) != JNI_OK) return JNI_ERR;
  auto* env = static_cast<JNIEnv*>(environment);
  jclass native = env->FindClass("io/nearmost/Native");
  if (native == nullptr) return JNI_ERR;
  nearmost::java::start(vm, native);
  for (auto& [given_name, signature, function] : nearmost::java::native_methods()) {
    std::string name = given_name;
    const JNINativeMethod method{name.data(), signature.data(), function};
    if (env->RegisterNatives(native, &method, 1) != JNI_OK) return JNI_ERR;
  }
  return JNI_VERSION_1_8;
} catch (...) {
  return JNI_ERR;
}
