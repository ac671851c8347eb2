#include "queries.h"

#include <deque>

#include "arrays.h"
#include "call.h"
#include "documents.h"
#include "records.h"
#include "search.h"
#include "sparse.h"
#include "values.h"

namespace nearmost::python {
namespace {

// What every read takes: (filter, params, output_fields, include_vectors, threads).
struct Reading {
  explicit Reading(const nb::tuple& given)
      : where(to_where(given[0], given[1])), call(given[4], Py_False) {
    projection.include_vectors = to_flag(given[3], "include_vectors");
    const nb::handle names = given[2];
    if (names.is_none()) return;
    if (!nb::isinstance<nb::iterable>(names) || nb::isinstance<nb::str>(names)) {
      reject("output_fields must be a list of names");
    }
    auto& fields = projection.output_fields.emplace();
    for (const nb::handle name : names) fields.emplace_back(to_text(name, "an output field"));
  }

  Where where;
  Projection projection;
  Call call;
};

// From (field, vectors, keys, options), with the memory that it borrows.
struct HeldSearch {
  explicit HeldSearch(const nb::tuple& given) {
    if (!given[0].is_none()) search.field = to_text(given[0], "field");
    const nb::handle vectors = given[1];
    if (!given[2].is_none()) {
      search.target = StoredKeys{to_values(given[2])};
    } else if (vectors.is_none()) {
      is_single = true;
    } else if (is_sparse(vectors)) {
      sparse = to_sparse(vectors, "the query");
      search.target = sparse.rows();
      is_single = sparse.is_single;
    } else {
      dense = to_vectors(vectors, "the query");
      search.target = dense.rows;
      is_single = dense.is_single;
    }
    for (const auto [key, value] : nb::borrow<nb::dict>(given[3])) {
      const std::string_view name = to_text(key, "an option's name");
      if (name != "filter" && set_search_option(search.options, name, value)) continue;
      reject(
          "'{}' is not a search option. They are radius, linear, refine; nprobe and "
          "max_initial_filter_expansion_factor for lists; ef, prefetch_offset and prefetch_lines "
          "for graphs; list_size for diskann; and scale_factor",
          name);
    }
  }
  HeldSearch(const HeldSearch&) = delete;
  HeldSearch& operator=(const HeldSearch&) = delete;

  Vectors dense;
  SparseVectors sparse;
  Search search;
  bool is_single = false;
};

nb::object query(const Collection& self, const nb::tuple& search, const nb::tuple& reading) {
  HeldSearch held(nb::borrow<nb::tuple>(search[0]));
  held.search.options.k = to_integer(search[1], "k");
  Reading read(reading);
  std::vector<Matches> results = read.call.run([&](const Context& context) {
    return self.query(held.search, read.where, read.projection, context);
  });
  if (held.is_single) return found(std::move(results.front()));
  nb::list each;
  for (Matches& matches : results) each.append(found(std::move(matches)));
  return each;
}

nb::list group_by_query(const Collection& self, const nb::tuple& search, const nb::tuple& grouping,
                        const nb::tuple& reading) {
  const HeldSearch held(search);
  const GroupBy group_by{std::string(to_text(grouping[0], "group_by_field")),
                         to_integer(grouping[1], "group_count"),
                         to_integer(grouping[2], "k_per_group")};
  Reading read(reading);
  nb::list groups;
  for (MatchGroup& group : read.call.run([&](const Context& context) {
         return self.group_by_query(held.search, group_by, read.where, read.projection, context);
       })) {
    groups.append(nb::make_tuple(from_value(group.value), found(std::move(group.matches))));
  }
  return groups;
}

Reranker to_reranker(nb::handle rerank) {
  return [rerank](std::span<const Matches> branches) {
    const nb::gil_scoped_acquire acquire;
    nb::list lists;
    for (const Matches& matches : branches) lists.append(found(matches));
    std::vector<Scored> chosen;
    for (const nb::handle pair : rerank(lists)) {
      Scored& scored = chosen.emplace_back();
      to_value(pair[0], scored.key);
      scored.score = to_real(pair[1], "a score");
    }
    return chosen;
  };
}

// From (k, rank_constant, weights, reranker).
Fusion to_fusion(const nb::tuple& given) {
  Fusion fusion{.k = to_integer(given[0], "k")};
  if (!given[1].is_none()) fusion.method = ReciprocalRank{to_real(given[1], "rank_constant")};
  if (!given[2].is_none()) {
    auto& weights = fusion.method.emplace<Weighted>().weights;
    for (const nb::handle weight : given[2]) weights.push_back(to_real(weight, "a weight"));
  }
  if (!given[3].is_none()) fusion.method = to_reranker(given[3]);
  return fusion;
}

nb::object multi_query(const Collection& self, const nb::list& given, const nb::tuple& method,
                       const nb::tuple& reading) {
  std::deque<HeldSearch> held;
  std::vector<Branch> branches;
  for (const nb::handle pair : given) {
    Branch& branch =
        branches.emplace_back(Branch{held.emplace_back(nb::cast<nb::tuple>(pair[0])).search});
    if (!pair[1].is_none()) branch.num_candidates = to_integer(pair[1], "num_candidates");
  }
  const Fusion fusion = to_fusion(method);
  Reading read(reading);
  return found(read.call.run([&](const Context& context) {
    return self.multi_query(branches, fusion, read.where, read.projection, context);
  }));
}

nb::object fetch(const Collection& self, const nb::list& keys, const nb::tuple& reading) {
  const std::vector<Value> values = to_values(keys);
  Reading read(reading);
  return found(read.call.run([&](const Context&) { return self.fetch(values, read.projection); }));
}

struct Cursor {
  Scan next;
};

}  // namespace

Where to_where(nb::handle text, nb::handle params) {
  Where where;
  if (!text.is_none()) where.text = to_text(text, "filter");
  if (params.is_none()) return where;
  if (!nb::hasattr(params, "items")) reject("params must be a dict");
  for (const nb::handle pair : params.attr("items")()) {
    const std::string name(to_text(pair[0], "a parameter's name"));
    operation("parameter " + name, [&] { to_value(pair[1], where.params[name]); });
  }
  return where;
}

void bind_queries(nb::module_& module, nb::class_<Collection>& collection) {
  // It keeps the GIL, which makes it safe to share.
  nb::class_<Cursor>(module, "Cursor").def("next", [](Cursor& self, std::size_t most) {
    return found(self.next(most));
  });
  collection.def("query", query)
      .def("group_by_query", group_by_query)
      .def("multi_query", multi_query)
      .def("fetch", fetch)
      .def("scan", [](const Collection& self, const nb::tuple& reading) {
        const Reading read(reading);
        return Cursor{self.scan(read.where, read.projection)};
      });
}

}  // namespace nearmost::python
