#include "search.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>

#include "arrays.h"
#include "call.h"
#include "sparse.h"
#include "values.h"

namespace nearmost::python {
namespace {

using namespace nb::literals;

using BatchStats = std::vector<SearchStats>;

struct Keywords {
  SearchOptions options;
  nb::handle threads = nb::none();
  nb::handle progress = nb::none();

  explicit Keywords(const nb::kwargs& keywords) {
    for (const auto [key, value] : keywords) {
      const auto name = nb::cast<std::string_view>(key);
      if (name == "threads") {
        threads = value;
      } else if (name == "progress") {
        progress = value;
      } else if (!set_search_option(options, name, value)) {
        reject(
            "'{}' is not a search option. They are k, recall, filter, radius, linear, refine, "
            "threads and progress; nprobe and max_initial_filter_expansion_factor for lists; ef, "
            "prefetch_offset and prefetch_lines for graphs; list_size for diskann; and "
            "scale_factor",
            name);
      }
    }
  }
};

// Queries of the kind that the index holds.
class Queries {
 public:
  Queries(const Index& index, nb::handle input) {
    const std::size_t dimension = index.dimension();
    if (dimension == 0) {
      sparse_ = to_sparse(input, "queries");
      return;
    }
    if (PyDict_Check(input.ptr())) reject("the index holds dense vectors, not sparse ones");
    dense_ = to_vectors(input, "queries");
    if (dense_.rows.dimension != dimension) {
      reject("each query has {} values, but the index's dimension is {}", dense_.rows.dimension,
             dimension);
    }
  }

  bool is_single() const { return sparse_ ? sparse_->is_single : dense_.is_single; }
  std::size_t count() const { return sparse_ ? sparse_->rows().count() : dense_.rows.count(); }

  // Calls body(queries) with them in the form that the core takes.
  template <class Body>
  auto pass_to(const Body& body) const {
    return sparse_ ? body(sparse_->rows()) : body(dense_.rows.values);
  }

 private:
  Vectors dense_;
  std::optional<SparseVectors> sparse_;
};

// A struct sequence unpacks as a pair, yet has a third field.
nb::object make_result_type() {
  static std::array<PyStructSequence_Field, 4> fields = {
      {{"ids", "int64, best first; -1 in an unfilled place"},
       {"distances", "float32; the greatest float32 in an unfilled place"},
       {"stats", "what the query cost, or for a batch a sequence of those"},
       {nullptr, nullptr}}};
  static PyStructSequence_Desc description = {"nearmost.SearchResult", "(ids, distances)",
                                              fields.data(), 2};
  return nb::steal(reinterpret_cast<PyObject*>(PyStructSequence_NewType(&description)));
}

nb::object search(nb::handle result_type, const Index& index, nb::handle input, nb::handle k_given,
                  const nb::kwargs& keywords) {
  auto [queries, parsed] = operation("search", [&] {
    std::pair both{Queries(index, input), Keywords(keywords)};
    both.second.options.k = to_integer(k_given, "k");
    return both;
  });
  // The core rejects a k out of range; until then, allocate nothing for it.
  const std::size_t k =
      parsed.options.k > kMostResults ? 0 : std::max<std::int64_t>(parsed.options.k, 0);
  const std::size_t count = queries.count();
  auto ids =
      queries.is_single() ? new_array<std::int64_t>({k}) : new_array<std::int64_t>({count, k});
  auto distances = queries.is_single() ? new_array<float>({k}) : new_array<float>({count, k});
  SearchStats one;
  BatchStats many(queries.is_single() ? 0 : count);
  const ResultSpans out{ids.values, distances.values,
                        queries.is_single() ? std::span(&one, 1) : many};
  Call(parsed.threads, parsed.progress)
      .run([&, &queries = queries, &parsed = parsed](const Context& context) {
        queries.pass_to(
            [&](const auto& rows) { index.search(rows, parsed.options, out, context); });
      });

  nb::object stats = queries.is_single() ? nb::cast(one) : nb::cast(std::move(many));
  PyObject* result = PyStructSequence_New(reinterpret_cast<PyTypeObject*>(result_type.ptr()));
  if (result == nullptr) throw nb::python_error();
  PyStructSequence_SetItem(result, 0, ids.object.release().ptr());
  PyStructSequence_SetItem(result, 1, distances.object.release().ptr());
  PyStructSequence_SetItem(result, 2, stats.release().ptr());
  return nb::steal(result);
}

nb::list search_groups(const Index& index, nb::handle query, nb::handle labels,
                       nb::handle group_count, nb::handle k_per_group, const nb::kwargs& keywords) {
  const Queries vector(index, query);
  const Keywords parsed(keywords);
  const nb::object coded = nb::module_::import_("nearmost._convert").attr("CodedLabels")(labels);
  const auto codes = to_integers(coded.attr("codes"), "labels");
  const GroupOptions groups{codes.values, to_integer(group_count, "group_count"),
                            to_integer(k_per_group, "k_per_group")};
  nb::list result;
  for (const Group& group : Call(parsed.threads, parsed.progress).run([&](const Context& context) {
         return vector.pass_to([&](const auto& rows) {
           return index.search_groups(rows, groups, parsed.options, context);
         });
       })) {
    result.append(coded.attr("group")(group.label, array_of(group.ids, {group.ids.size()}),
                                      array_of(group.distances, {group.ids.size()})));
  }
  return result;
}

void calibrate(Index& index, nb::handle input, nb::handle given_truth, nb::handle threads,
               nb::handle progress) {
  const Queries queries(index, input);
  const nb::object flat =
      nb::module_::import_("nearmost._convert").attr("flat_truth")(given_truth, queries.count());
  const auto truth = to_integers(flat, "truth");
  Call(threads, progress).run([&](const Context& context) {
    queries.pass_to([&](const auto& rows) { index.calibrate(rows, truth.values, context); });
  });
}

void bind_stats(nb::module_& module) {
  nb::class_<SearchStats>(module, "SearchStats", "What one query cost.")
      .def_prop_ro("plan", [](const SearchStats& stats) { return to_string(stats.plan); })
      .def_prop_ro("calibration",
                   [](const SearchStats& stats) { return to_string(stats.calibration); })
      .def_ro("width", &SearchStats::width)
      .def_ro("rows_scanned", &SearchStats::rows_scanned)
      .def_ro("rows_scored", &SearchStats::rows_scored)
      .def_ro("bytes_read", &SearchStats::bytes_read)
      .def_ro("read_requests", &SearchStats::read_requests)
      .def_ro("read_rounds", &SearchStats::read_rounds)
      .def("__repr__", [](const SearchStats& stats) {
        return fmt::format(
            "SearchStats(plan='{}', calibration='{}', width={}, rows_scanned={}, rows_scored={}, "
            "bytes_read={}, read_requests={}, read_rounds={})",
            to_string(stats.plan), to_string(stats.calibration), stats.width, stats.rows_scanned,
            stats.rows_scored, stats.bytes_read, stats.read_requests, stats.read_rounds);
      });
  nb::class_<BatchStats>(module, "BatchStats", "A SearchStats for each query.")
      .def("__len__", [](const BatchStats& all) { return all.size(); })
      .def("__getitem__",
           [](const BatchStats& all, Py_ssize_t i) { return all.at(i < 0 ? all.size() + i : i); });
}

}  // namespace

bool set_search_option(SearchOptions& options, std::string_view name, nb::handle value) {
  // None leaves an option unset.
  const auto set = [&](auto& option, const auto& convert) {
    if (!value.is_none()) option = convert(value, name);
    return true;
  };
  const auto set_width = [&]<class Width>(Width width, const auto& convert) {
    if (value.is_none()) return true;
    if (options.width.index() != 0) reject("give only one of recall, nprobe, ef and list_size");
    options.width = width = {convert(value, name)};
    return true;
  };
  if (name == "nprobe") return set_width(Nprobe{}, to_integer);
  if (name == "ef") return set_width(Ef{}, to_integer);
  if (name == "list_size") return set_width(ListSize{}, to_integer);
  if (name == "recall") return set_width(Recall{}, to_real);
  if (name == "filter")
    return set(options.filter, [](nb::handle ids, auto) { return to_filter(ids); });
  if (name == "radius") return set(options.radius, to_real);
  if (name == "linear") return set(options.linear, to_flag);
  if (name == "refine") return set(options.refine, to_flag);
  if (name == "scale_factor") return set(options.scale_factor, to_real);
  if (name == "prefetch_offset") return set(options.prefetch_offset, to_integer);
  if (name == "prefetch_lines") return set(options.prefetch_lines, to_integer);
  return name == "max_initial_filter_expansion_factor" &&
         set(options.max_initial_filter_expansion_factor, to_integer);
}

void bind_search(nb::module_& module, nb::class_<Index>& index) {
  bind_stats(module);
  const nb::object result_type = make_result_type();
  module.attr("SearchResult") = result_type;
  nb::class_<Filter>(module, "Filter", "Allowed ids, prepared once for many searches.")
      .def(
          "__init__", [](Filter* self, nb::handle ids) { new (self) Filter(to_filter(ids)); },
          "ids"_a.none());
  index.def(
      "search",
      [type = nb::handle(result_type)](const Index& self, nb::handle queries, nb::handle k,
                                       const nb::kwargs& keywords) {
        return search(type, self, queries, k, keywords);
      },
      "queries"_a.none(), "k"_a.none() = 10, "options"_a,
      "The k nearest rows of one query, or of each row of a matrix, as (ids, distances).");
  index.def("calibrate", calibrate, "queries"_a.none(), "truth"_a = nb::none(), nb::kw_only(),
            "threads"_a = nb::none(), "progress"_a = nb::none(),
            "Measures recall on typical queries, for the recall= searches that follow. `truth` has "
            "a row of true neighbours' ids for each.");
  index.def("search_groups", search_groups, "query"_a.none(), "labels"_a.none(),
            "group_count"_a = 10, "k_per_group"_a = 1, "options"_a,
            "The best rows of the best groups. `labels` has one label a row, in the order added.");
}

}  // namespace nearmost::python
