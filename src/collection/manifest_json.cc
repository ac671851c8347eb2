#include "collection/manifest_json.h"

#include <concepts>
#include <nlohmann/json.hpp>

namespace nearmost {

using Json = nlohmann::json;

namespace {

// Destroying a Json that has children allocates, and aborts if that fails. This one empties its
// value from the leaves up.
struct Tree {
  Json json;

  ~Tree() { empty_out(json, 8); }

  static void empty_out(Json& value, int depth) {
    if (depth == 0) return;
    if (auto* array = value.get_ptr<Json::array_t*>()) {
      for (Json& child : *array) empty_out(child, depth - 1);
    } else if (auto* object = value.get_ptr<Json::object_t*>()) {
      for (auto& [name, child] : *object) empty_out(child, depth - 1);
    }
    value.clear();
  }
};

template <class T, class... Listed>
concept OneOf = (std::same_as<T, Listed> || ...);
template <class T>
concept Record = OneOf<T, IndexEntry, SegmentEntry, Field, Schema, Manifest>;

// The library fills an object inside its constructor, and leaks it if that throws.
template <Record T>
Json object_of(const T& record) {
  Tree tree{Json::object()};
  to_json(tree.json, record);
  return std::move(tree.json);
}

}  // namespace
}  // namespace nearmost

template <nearmost::Record T>
struct nlohmann::adl_serializer<T> {
  static void to_json(json& out, const T& record) { out = nearmost::object_of(record); }
  static void from_json(const json& in, T& record) { nlohmann::from_json(in, record); }
};

namespace nearmost {

// The JSON library finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexEntry, column, file, stamp)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SegmentEntry, number, sealed, log_bytes, rows, first_doc_id,
                                   last_doc_id, indexes)

void to_json(Json& json, const Type& type) { json = to_string(type); }
void from_json(const Json& json, Type& type) { type = type_named(json.get<std::string>()); }
void to_json(Json& json, const BuildOptions& options) { json = options.values; }
void from_json(const Json& json, BuildOptions& options) { json.get_to(options.values); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type, array, dimension, nullable, index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, name, key, max_docs_per_segment, fields)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, collection_id, generation, next_file, next_doc_id,
                                   schema, segments)

std::string json_of(const Manifest& manifest) { return Tree{manifest}.json.dump(); }
std::string json_of(const Field& field) { return Tree{field}.json.dump(); }

Manifest manifest_from(const std::string& json) {
  Manifest manifest;
  Tree{Json::parse(json)}.json.get_to(manifest);
  return manifest;
}

}  // namespace nearmost
