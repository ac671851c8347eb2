#include "index/sparse_engine.h"

#include <algorithm>

#include "base/scratch.h"
#include "sparse/rarity.h"

namespace nearmost {
namespace {

struct SparseStages {
  std::vector<float> rounded;
  std::vector<Hit> candidates;
};

}  // namespace

SparseEngine::SparseEngine(std::string_view type, SparseTable table,
                           std::shared_ptr<const Container> container)
    : table_(std::move(table)), container_(std::move(container)) {
  info_ = {std::string(type),
           Metric::inner_product,
           0,
           table_.size(),
           {{"sparse", "true"},
            {"dtype", std::string(to_string(table_.format().dtype))},
            {"quantize", std::string(to_string(table_.format().quantize))}}};
}

Fidelity SparseEngine::fidelity() const {
  return table_.format().is_quantized() ? Fidelity::refinable : Fidelity::exact;
}

float SparseEngine::query_limit(const SearchOptions& options) const {
  return table_.format().is_quantized() && !(options.linear && options.refine) ? kHalfOverflow
                                                                               : kInfinity;
}

void SparseEngine::search(QueryStates /*queries*/, const SearchOptions& /*options*/,
                          const RowFilter& /*filter*/, Job& /*job*/) const {
  reject_other_kind();
}

void SparseEngine::search_sparse(const SparseRows& vectors, QueryStates queries,
                                 const SearchOptions& options, const RowFilter& filter,
                                 Job& job) const {
  if (!options.linear) prepare(queries.size(), job);
  job.for_ranges(queries.size(), 4, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      search_one(row_of(vectors, i), *queries[i], options, filter, job);
    }
  });
}

void SparseEngine::search_one(SparseVector query, QueryState& state, const SearchOptions& options,
                              const RowFilter& filter, Job& job) const {
  const auto run = [&](const RowScan& scan) {
    options.linear ? scan.scan_all(job) : first_stage(scan, options, job);
  };
  const RowScan exact{query, VectorReader(table_.originals()), table_.ids(), filter, state};
  if (!table_.format().is_quantized() || (options.linear && options.refine)) {
    run(exact);
    return;
  }
  const Scratch<SparseStages> stages;
  stages->rounded.resize(query.size());
  std::ranges::transform(query.values, stages->rounded.begin(),
                         [](float value) { return from_half(to_half(value)); });
  const std::size_t k = state.best.k();
  if (options.refine) state.best.reset(candidates_to_refine(k, options));
  run({{query.coordinates, stages->rounded},
       VectorReader(table_.representation()),
       table_.ids(),
       filter,
       state});
  if (!options.refine) return;
  stages->candidates.assign(state.best.unordered().begin(), state.best.unordered().end());
  state.best.reset(k, options.radius.value_or(kInfinity));
  for (const Hit& hit : stages->candidates) {
    exact.offer(exact.distance_to(hit.position), hit.position);
  }
}

// Queries stress rare coordinates, so their stand-ins do too.
void SparseEngine::stand_ins(std::span<const std::uint32_t> positions, SparseBuffer& queries,
                             Job& job) const {
  // Small enough that no product with a finite row overflows, as none does with a half.
  const float scale = table_.format().is_quantized() ? 1 : 0x1p-18F;
  const Rarity rarity(table_.originals(), job);
  const VectorReader rows(table_.originals());
  SparseBuffer storage;
  queries.offsets = {0};
  for (const std::uint32_t position : positions) {
    queries.append(rarity.as_query(rows[position], position, storage));
  }
  for (float& value : queries.values) value *= scale;
}

Verified SparseEngine::verify(Job& job) const {
  if (container_) container_->verify(job);
  return Verified::checksums;
}

void SparseEngine::write(Sink& sink, const OptionMap& notes, Job& job) const {
  ContainerContents contents{.properties = info_.details, .columns = {}};
  contents.properties.insert(notes.begin(), notes.end());
  contents.properties["type"] = info_.type;
  contents.properties["metric"] = to_string(info_.metric);
  save_structure(contents);
  table_.save(contents);
  write_container(contents, sink, job);
}

}  // namespace nearmost
