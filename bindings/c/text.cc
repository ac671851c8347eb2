#include "text.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "boundary.h"

namespace nearmost::c {
namespace {

std::span<const char* const> items_of(nearmost_strings strings) {
  std::size_t count = 0;
  while (strings != nullptr && strings[count] != nullptr) ++count;
  return {strings, count};
}

struct Option {
  Option(std::string_view given_name, std::string_view given_value)
      : name(given_name), value(given_value) {}
  explicit Option(std::string_view text) : name(text.substr(0, text.find('='))) {
    if (name.size() == text.size()) reject("an option is name=value, not '{}'", text);
    value = text.substr(name.size() + 1);
  }

  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, bool>) {
      if (value != "true" && value != "false") {
        reject("{} must be true or false, not '{}'", name, value);
      }
      return value == "true";
    } else {
      T number{};
      const char* last = std::to_address(value.end());
      const auto [end, error] = std::from_chars(std::to_address(value.begin()), last, number);
      if (error == std::errc{} && end == last) return number;
      reject("{} must be a {}number, not '{}'", name, std::is_integral_v<T> ? "whole " : "", value);
    }
  }

  std::string_view name;
  std::string_view value;
};

void add_option(OptionMap& options, std::string_view name, std::string_view value) {
  if (!options.emplace(name, value).second) reject("option '{}' is given twice", name);
}

// An OptionReader would cost a quick search several percent.
void set_search_option(SearchOptions& options, const Option& option) {
  const auto set_width = [&](auto width) {
    if (options.width.index() != 0) reject("give only one of recall, nprobe, ef and list_size");
    options.width = width;
  };
  const auto integer = [&] { return option.as<std::int64_t>(); };
  const std::string_view name = option.name;
  if (name == "recall") {
    set_width(Recall{option.as<double>()});
  } else if (name == "nprobe") {
    set_width(Nprobe{integer()});
  } else if (name == "ef") {
    set_width(Ef{integer()});
  } else if (name == "list_size") {
    set_width(ListSize{integer()});
  } else if (name == "radius") {
    options.radius = static_cast<float>(option.as<double>());
  } else if (name == "linear") {
    options.linear = option.as<bool>();
  } else if (name == "refine") {
    options.refine = option.as<bool>();
  } else if (name == "scale_factor") {
    options.scale_factor = option.as<double>();
  } else if (name == "max_initial_filter_expansion_factor") {
    options.max_initial_filter_expansion_factor = integer();
  } else if (name == "prefetch_offset") {
    options.prefetch_offset = integer();
  } else if (name == "prefetch_lines") {
    options.prefetch_lines = integer();
  } else {
    reject(
        "'{}' is not a search option. They are recall, nprobe, ef, list_size, radius, linear, "
        "refine, scale_factor, max_initial_filter_expansion_factor, prefetch_offset and "
        "prefetch_lines",
        name);
  }
}

// Removes an option and gives its value.
std::string take(OptionMap& options, const std::string& name, const char* otherwise) {
  auto taken = options.extract(name);
  return taken ? std::move(taken.mapped()) : otherwise;
}

// From "a,b=c", where a lone name is true.
OptionMap to_field_options(std::string_view text) {
  OptionMap options;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(','));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    const Option option =
        word.find('=') == std::string_view::npos ? Option(word, "true") : Option(word);
    add_option(options, option.name, option.value);
  }
  return options;
}

void set_shape(Field& field, std::string_view kind, OptionMap& options) {
  if (kind == "dense" || kind == "sparse") {
    field.type =
        type_named((kind == "dense" ? "vector_" : "sparse_") + take(options, "dtype", "fp32"));
  } else {
    field.array = kind.ends_with("[]");
    field.type = type_named(kind.substr(0, kind.size() - (field.array ? 2 : 0)));
  }
  field.dimension = Option("dimension", take(options, "dimension", "0")).as<std::size_t>();
  field.nullable = Option("nullable", take(options, "nullable", "false")).as<bool>();
}

}  // namespace

std::vector<std::string> to_list(nearmost_strings strings) {
  const auto items = items_of(strings);
  return {items.begin(), items.end()};
}

// One block holds the pointers and then the texts.
nearmost_strings from_list(const std::vector<std::string>& list) {
  std::size_t bytes = (list.size() + 1) * sizeof(char*);
  for (const std::string& text : list) bytes += text.size() + 1;
  auto** pointers = static_cast<char**>(std::calloc(bytes, 1));
  if (pointers == nullptr) throw std::bad_alloc();
  auto* next = reinterpret_cast<char*>(pointers + list.size() + 1);
  for (std::size_t i = 0; i < list.size(); ++i) {
    pointers[i] = next;
    next = std::ranges::copy(list[i], next).out + 1;
  }
  return pointers;
}

nearmost_strings from_options(const OptionMap& options) {
  std::vector<std::string> list;
  for (const auto& [name, value] : options) list.push_back(fmt::format("{}={}", name, value));
  return from_list(list);
}

OptionMap to_options(nearmost_strings options) {
  OptionMap map;
  for (const char* text : items_of(options)) {
    const Option option(text);
    add_option(map, option.name, option.value);
  }
  return map;
}

SearchOptions to_search_options(std::int64_t k, nearmost_strings options) {
  SearchOptions parsed{.k = k};
  for (const char* text : items_of(options)) set_search_option(parsed, Option(text));
  return parsed;
}

Field to_field(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) reject("a field is NAME:TYPE,OPTION=VALUE, not '{}'", text);
  Field field{.name = std::string(text.substr(0, colon))};
  operation(fmt::format("field '{}'", field.name), [&] {
    const std::size_t comma = std::min(text.find(',', colon), text.size());
    OptionMap& options = field.index.values;
    options = to_field_options(text.substr(std::min(comma + 1, text.size())));
    set_shape(field, text.substr(colon + 1, comma - colon - 1), options);
    const std::string index = take(options, "index", "false");
    if (index != "false") add_option(options, "type", index == "true" ? "invert" : index);
  });
  return field;
}

std::string from_field(const Field& field) {
  const std::string_view type = to_string(field.type);
  std::string text = field.name + ":";
  if (field.is_vector()) {
    text += field.is_dense() ? fmt::format("dense,dimension={}", field.dimension) : "sparse";
    text += fmt::format(",dtype={}", type.substr(type.find('_') + 1));
  } else {
    text.append(type).append(field.array ? "[]" : "");
  }
  if (field.nullable) text += ",nullable";
  for (const auto& [name, value] : field.index.values) {
    text += fmt::format(",{}={}", name == "type" ? "index" : name, value);
  }
  return text;
}

}  // namespace nearmost::c

const char* nearmost_strings_find(nearmost_strings strings, const char* name) {
  if (name == nullptr) return nullptr;
  const std::size_t size = std::strlen(name);
  for (const char* text : nearmost::c::items_of(strings)) {
    if (std::strncmp(text, name, size) == 0 && text[size] == '=') return text + size + 1;
  }
  return nullptr;
}

void nearmost_strings_free(nearmost_strings strings) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is const only to the caller
  std::free(static_cast<void*>(const_cast<const char**>(strings)));
}
