#include "collection/layout.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "filter/scanner.h"
#include "filter/text.h"
#include "index/option_reader.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostNameBytes = 256;
constexpr std::size_t kMostFieldNameBytes = 64;
constexpr std::ptrdiff_t kMostScalarFields = 1024;
constexpr std::ptrdiff_t kMostVectorFields = 64;
constexpr std::size_t kMostFieldDimensions = 20'000;
constexpr std::uint64_t kLeastSegmentLimit = 1000;
constexpr std::uint64_t kMostSegmentLimit = INT32_MAX;

std::span<const std::string_view> index_types_for(Type type) {
  // Ordered so that each field type takes a prefix.
  static constexpr std::array<std::string_view, 6> kVector = {"flat",    "hnsw",   "ivf",
                                                              "diskann", "vamana", "ivf_rabitq"};
  static constexpr std::array<std::string_view, 1> kScalar = {"invert"};
  if (type < Type::vector_fp32) return kScalar;
  if (type == Type::vector_fp32) return kVector;
  return std::span(kVector).first(type == Type::vector_fp16 ? 4 : type < Type::sparse_fp32 ? 3 : 2);
}

// One spelling for each key, and none for what is left to the library.
OptionMap respelt(const OptionMap& given) {
  OptionReader reader(given);
  OptionMap options;
  for (const auto& [key, ignored] : given) {
    std::string name = key;
    std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
    if (const auto value = reader.text(key)) options[name == "index_type" ? "type" : name] = *value;
  }
  return options;
}

OptionMap normal_options(const Field& field) {
  OptionMap options = respelt(field.index.values);
  if (!field.is_vector() && options.empty()) return options;
  const auto types = index_types_for(field.type);
  options.try_emplace("type", types.front());
  if (field.is_sparse()) options.try_emplace("metric", "inner_product");
  OptionReader reader(options);
  reader.choice("type", types);
  if (!field.is_vector()) {
    reader.reject_others("invert");
    return options;
  }
  options["metric"] = to_string(reader.metric());
  if (options.contains("dtype") || options.contains("dimension")) {
    reject("dtype and dimension belong to the field, not to its index");
  }
  if (dtype_of(field.type) != Encoding::fp32 &&
      reader.encoding("quantize").value_or(Encoding::fp32) != Encoding::fp32) {
    reject("a {} field cannot be quantized further", to_string(field.type));
  }
  return options;
}

void check_shape(const Field& field) {
  if (field.name.empty() || field.name.size() > kMostFieldNameBytes ||
      !std::ranges::all_of(field.name, is_name_character)) {
    reject("a name has 1 to {} characters from A-Z, a-z, 0-9, _ and -", kMostFieldNameBytes);
  }
  if (field.array && field.is_vector()) reject("an array holds scalars, not vectors");
  if (!field.is_dense() && field.dimension != 0) reject("only a dense vector has a dimension");
  if (field.is_dense() && (field.dimension == 0 || field.dimension > kMostFieldDimensions)) {
    reject("dimension must be from 1 to {}, not {}", kMostFieldDimensions, field.dimension);
  }
}

}  // namespace

Layout::Layout(Schema schema) : schema_(std::move(schema)) {
  if (schema_.name.empty() || schema_.name.size() > kMostNameBytes || !is_utf8(schema_.name)) {
    reject("a collection's name is 1 to {} bytes of UTF-8", kMostNameBytes);
  }
  if (schema_.key != Type::string && schema_.key != Type::int64) {
    reject("key must be string or int64, not {}", to_string(schema_.key));
  }
  if (schema_.max_docs_per_segment < kLeastSegmentLimit ||
      schema_.max_docs_per_segment > kMostSegmentLimit) {
    reject("max_docs_per_segment must be from {} to {}, not {}", kLeastSegmentLimit,
           kMostSegmentLimit, schema_.max_docs_per_segment);
  }
  const auto vectors = std::ranges::count_if(schema_.fields, &Field::is_vector);
  if (schema_.fields.empty() || vectors > kMostVectorFields ||
      std::ssize(schema_.fields) - vectors > kMostScalarFields) {
    reject("a schema has at least one field, and at most {} scalar or array and {} vector fields",
           kMostScalarFields, kMostVectorFields);
  }
  add_column({.name = "key", .type = schema_.key});
  for (Field& field : schema_.fields) {
    operation(fmt::format("field '{}'", excerpt(field.name)), [&] {
      if (field.name == "key") reject("that name is reserved for the primary key");
      if (find(field.name)) reject("two fields have that name");
      check_shape(field);
      field.index.values = normal_options(field);
      add_column(field);
    });
  }
}

void Layout::add_column(Field field) {
  formats_.emplace_back(field);
  vectors_.push_back(field.is_vector() ? VectorField::of(field) : nullptr);
  columns_.push_back(std::move(field));
}

std::optional<std::size_t> Layout::find(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Field::name);
  if (found == columns_.end()) return std::nullopt;
  return found - columns_.begin();
}

std::size_t Layout::column_of(std::string_view name, ErrorCode code) const {
  if (const auto column = find(name)) return *column;
  fail(code, "there is no field '{}'", excerpt(name));
}

bool Layout::is_plain_flat(std::size_t column) const {
  OptionReader options(columns_[column].index.values);
  return options.text("type") == "flat" && options.text("quantize").value_or("fp32") == "fp32";
}

Layout Layout::with_field(Field field) const {
  if (find(field.name) && field.name != "key") {
    fail(ErrorCode::already_exists, "there is a field '{}' already", field.name);
  }
  if (!field.nullable) {
    reject("field '{}' must be nullable, since existing documents lack it", excerpt(field.name));
  }
  Schema longer = schema_;
  longer.fields.push_back(std::move(field));
  return Layout(std::move(longer));
}

Layout Layout::with_index(std::size_t column, const OptionMap& options) const {
  if (column == kKeyColumn) reject("the key's index cannot be changed");
  Schema changed = schema_;
  OptionMap& index = changed.fields[column - 1].index.values = respelt(options);
  if (vectors_[column]) index.try_emplace("metric", to_string(vectors_[column]->metric()));
  return Layout(std::move(changed));
}

}  // namespace nearmost
