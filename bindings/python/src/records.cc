#include "records.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "documents.h"
#include "filter/scalars.h"

namespace nearmost::python {
namespace {

struct Found : Matches {
  std::vector<double> scores{};
};

nb::list keys_of(const Found& found) {
  nb::list keys;
  Value key;
  for (std::size_t entry = 0; entry < found.size(); ++entry) {
    found.read(entry, 0, key);
    keys.append(from_value(key));
  }
  return keys;
}

// (key, doc_id, fields) for each entry, or None for one that was not found.
nb::list documents_of(const Found& found) {
  std::vector<nb::str> names;
  names.reserve(found.column_count());
  for (std::size_t column = 0; column < found.column_count(); ++column) {
    names.emplace_back(found.column(column).name.c_str());
  }
  std::vector<Value> values(names.size());
  const auto read = [&](std::size_t entry, std::size_t column) {
    found.read(entry, column, values[column]);
    return from_value(values[column]);
  };
  nb::list documents;
  for (std::size_t entry = 0; entry < found.size(); ++entry) {
    if (!found.found(entry)) {
      documents.append(nb::none());
      continue;
    }
    nb::dict fields;
    for (std::size_t column = 1; column < names.size(); ++column) {
      fields[names[column]] = read(entry, column);
    }
    documents.append(nb::make_tuple(read(entry, 0), found.doc_id(entry), fields));
  }
  return documents;
}

// One column's values that are not NULL, in buffers laid out as Arrow's.
class ColumnBuffers {
 public:
  ColumnBuffers(const Found& found, std::size_t column) : type_(found.column(column).type) {
    Value value;
    for (std::size_t entry = 0; entry < found.size(); ++entry) {
      found.read(entry, column, value);
      nulls_ += static_cast<char>(value.is_null());
      if (!value.is_null()) add(value);
    }
  }

  nb::tuple to_python() const {
    const auto bytes = [](const auto& all) {
      return nb::bytes(all.data(), all.size() * sizeof(all[0]));
    };
    return nb::make_tuple(bytes(values_), bytes(nulls_), bytes(texts_), bytes(lists_),
                          bytes(coordinates_));
  }

 private:
  void add(const Value& value) {
    if (const auto* elements = std::get_if<std::vector<Value>>(&value)) {
      for (const Value& element : *elements) add(element);
      lists_.push_back(lists_.back() + elements->size());
    } else if (const auto* dense = std::get_if<std::vector<float>>(&value)) {
      values_ += text_in(std::as_bytes(std::span(*dense)));
    } else if (const auto* sparse = std::get_if<SparsePairs>(&value)) {
      values_ += text_in(std::as_bytes(std::span(sparse->values)));
      coordinates_ += text_in(std::as_bytes(std::span(sparse->coordinates)));
      lists_.push_back(lists_.back() + sparse->values.size());
    } else {
      encode_scalar(type_, value, values_);
      if (is_text(type_)) texts_.push_back(values_.size());
    }
  }

  Type type_;
  std::string values_;
  std::string nulls_;
  std::string coordinates_;
  std::vector<std::uint64_t> texts_{0};
  std::vector<std::uint64_t> lists_{0};
};

nb::list columns_of(const Found& found) {
  nb::list columns;
  for (std::size_t column = 0; column < found.column_count(); ++column) {
    const Field& field = found.column(column);
    columns.append(nb::make_tuple(field.name, std::string(to_string(field.type)), field.array,
                                  field.dimension, ColumnBuffers(found, column).to_python()));
  }
  return columns;
}

}  // namespace

nb::object found(Records records) { return nb::cast(Found{{std::move(records)}}); }
nb::object found(Matches matches) { return nb::cast(Found{std::move(matches)}); }

nb::object found(Fused fused) {
  std::vector<double> scores = std::move(fused.scores);
  return nb::cast(Found{{std::move(static_cast<Records&>(fused))}, std::move(scores)});
}

void bind_records(nb::module_& module) {
  nb::class_<Found>(module, "Found")
      .def("__len__", [](const Found& self) { return self.size(); })
      .def("keys", keys_of)
      .def("documents", documents_of)
      .def("columns", columns_of)
      .def("distances", [](const Found& self) { return array_of(self.distances, {self.size()}); })
      .def("scores", [](const Found& self) { return self.scores; })
      .def("searches", [](const Found& self) { return self.searches; })
      .def("filter_stats", [](const Found& self) {
        const auto [indexed, scanned, cached] = self.filter;
        return nb::make_tuple(indexed, scanned, cached);
      });
}

}  // namespace nearmost::python
