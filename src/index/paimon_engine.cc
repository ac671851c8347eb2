#include "index/paimon_engine.h"

#include "codec/sign_code.h"
#include "ivf/probe.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

Centroids centroids_to_probe(std::vector<float> values, const paimon::Shape& shape) {
  if (shape.metric == Metric::inner_product) {
    if (auto even = Centroids::for_even_lengths({values, shape.dimension})) return *even;
  }
  return centroids_for_queries(std::move(values), shape.dimension, shape.metric);
}

}  // namespace

PaimonEngine::PaimonEngine(paimon::IvfFile file, const OpenOptions& options)
    : input_(std::move(file.input)),
      size_(file.size),
      centroids_(centroids_to_probe(std::move(file.centroids), file.shape)),
      loader_(std::move(file.lists), std::make_shared<PartCache>(options.memory_budget)),
      code_space_(std::move(file.code_space)) {
  info_ = {.type = std::move(file.type),
           .metric = file.shape.metric,
           .dimension = file.shape.dimension,
           .count = file.shape.rows,
           .details = std::move(file.details)};
  info_.details["nlist"] = std::to_string(file.shape.lists);
}

float PaimonEngine::query_limit(const SearchOptions& /*options*/) const {
  return code_space_ ? residual_code_limit(info_.metric) : kInfinity;
}

void PaimonEngine::search(QueryStates queries, const SearchOptions& options,
                          const RowFilter& filter, Job& job) const {
  probe_lists({centroids_, loader_, info_.count, code_space_.get()}, queries, options, filter, job);
}

Verified PaimonEngine::verify(Job& job) const {
  const ListSource& source = loader_.source();
  job.begin("verifying", source.list_count());
  for (std::uint32_t list = 0; list < source.list_count(); ++list) {
    for (std::uint32_t index = 0; index < source.parts_in(list); ++index) {
      job.check();
      ListContents contents;
      source.read({list, index})->append_to(contents.ids, contents.vectors);
      if (!simd::all_below(contents.vectors, kInfinity)) {
        input_->damaged("list {} holds a value that is not finite", list);
      }
    }
    job.advance(1);
  }
  return Verified::structure;
}

std::vector<float> PaimonEngine::centroids() const {
  const auto values = centroids_.rows().values;
  return {values.begin(), values.end()};
}

ListContents PaimonEngine::read_list(std::size_t list) const {
  const ListSource& source = loader_.source();
  check_list_number(list, source.list_count());
  ListContents contents;
  for (std::uint32_t index = 0; index < source.parts_in(list); ++index) {
    source.read({static_cast<std::uint32_t>(list), index})
        ->append_to(contents.ids, contents.vectors);
  }
  if (code_space_) code_space_->restore(contents.vectors);
  return contents;
}

}  // namespace nearmost
