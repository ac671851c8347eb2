#include "collection/versions.h"

#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::size_t kDimension = 4;

std::string note_of(std::int64_t key, std::int64_t version) {
  return std::to_string(key * 1000 + version);
}

std::vector<Value> keys_from(std::int64_t first, std::int64_t count) {
  std::vector<Value> keys;
  for (std::int64_t key = first; key < first + count; ++key) keys.emplace_back(key);
  return keys;
}

}  // namespace

Schema versioned_schema() {
  return {.fields = {{.name = "version", .type = Type::int64, .index = {{"type", "invert"}}},
                     {.name = "note", .type = Type::string},
                     {.name = "vector",
                      .type = Type::vector_fp32,
                      .dimension = kDimension,
                      .index = Flat{.metric = Metric::l2}}},
          .key = Type::int64,
          .max_docs_per_segment = 1000};
}

std::vector<float> vector_of(std::int64_t key, std::int64_t version) {
  return {static_cast<float>(key), static_cast<float>(version), static_cast<float>(key % 7), 1};
}

void put(Collection& collection, std::int64_t first, std::int64_t count, std::int64_t version) {
  std::vector<float> vectors;
  for (std::int64_t key = first; key < first + count; ++key) {
    for (const float value : vector_of(key, version)) vectors.push_back(value);
  }
  Batch batch = collection.batch(count);
  batch.set("key", keys_from(first, count))
      .set("version", std::vector<Value>(count, version))
      .set("vector", Rows{vectors, kDimension})
      .set("note", [&](std::size_t row, Value& value) {
        value = note_of(first + static_cast<std::int64_t>(row), version);
        return true;
      });
  EXPECT_TRUE(collection.upsert(batch).ok());
}

void erase(Collection& collection, std::int64_t first, std::int64_t count) {
  EXPECT_TRUE(collection.remove(keys_from(first, count)).ok());
}

Versions versions_in(const Records& records) {
  Versions versions;
  Value value;
  for (std::size_t entry = 0; entry < records.size(); ++entry) {
    if (!records.found(entry)) continue;
    const auto key = std::get<std::int64_t>(records.key(entry));
    records.read(entry, 1, value);
    const auto version = std::get<std::int64_t>(value);
    EXPECT_TRUE(versions.emplace(key, version).second) << "key " << key << " is there twice";
    records.read(entry, 2, value);
    EXPECT_EQ(std::get<std::string>(value), note_of(key, version));
    records.read(entry, 3, value);
    EXPECT_EQ(std::get<std::vector<float>>(value), vector_of(key, version));
  }
  return versions;
}

Versions versions_in(const Collection& collection) {
  const Projection everything{.include_vectors = true};
  Versions versions = versions_in(collection.scan({}, everything)(SIZE_MAX));
  EXPECT_EQ(collection.size(), versions.size());
  if (versions.empty()) return versions;

  const auto [key, version] = *versions.rbegin();
  EXPECT_EQ(versions_in(collection.fetch(keys_from(key, 2), everything)),
            (Versions{{key, version}}));
  const std::vector<float> query = vector_of(key, version);
  const Where same_version{"version = :v", {{"v", version}}};
  EXPECT_EQ(versions_in(collection.query({"vector", query, {.k = 1}}, same_version, everything)[0]),
            (Versions{{key, version}}));
  EXPECT_EQ(collection.query({"vector", query, {.k = 5000}})[0].size(), versions.size());
  return versions;
}

}  // namespace nearmost::test
