#include "graph/walk_space.h"

#include <algorithm>
#include <cmath>

#include "base/scratch.h"
#include "simd/quantize.h"

namespace nearmost {
namespace {

bool needs_norms(Metric metric) {
  return metric == Metric::inner_product || metric == Metric::mips_l2;
}

// A length to the power 1.5. Some sets needed 1.4 times the work with 1, and 3 times with 2.
float pull_of(float squared_norm) {
  const float length = std::sqrt(squared_norm);
  return length * std::sqrt(length);
}

std::size_t bytes_to_fetch(std::size_t lines) { return (lines == 0 ? 256 : lines) * kCacheLine; }

Column extended(const Column& column, Buffer rows, std::size_t row_bytes, Job& job) {
  if (column.size() == 0) return {SharedBytes::of(std::move(rows)), row_bytes};
  return column.joined_with_rows(rows.bytes(), job);
}

}  // namespace

void read_for_walk(const StoredRows& rows, std::size_t position, float* vector) {
  rows.decode(position, vector);
  if (rows.scorer.metric != Metric::cosine) return;
  const std::span<float> values(vector, rows.scorer.dimension());
  // At the origin, a zero row would seem nearer to every row than its neighbours are, and would
  // take their links.
  if (std::ranges::all_of(values, [](float value) { return value == 0; })) values[0] = 1;
  normalize(values, vector);
}

WalkSpace WalkSpace::open(const Container& container, StoredRows rows, Numbering numbering) {
  WalkSpace space{std::move(rows), std::move(numbering), nullptr};
  const std::size_t count = space.rows.column.size();
  if (container.has("walk.codes")) {
    space.codec = std::make_shared<WalkCodec>(container, space.rows.scorer.dimension());
    space.codes = container.column("walk.codes", count, space.codec->shape().record_bytes(),
                                   Placement::resident);
  }
  if (needs_norms(space.rows.scorer.metric)) {
    space.squared_norms = container.column("walk.norms", count, sizeof(float));
  }
  return space;
}

WalkSpace WalkSpace::covering(StoredRows all, Job& job) const {
  constexpr std::size_t kTogether = 64;
  WalkSpace space = *this;
  space.rows = std::move(all);
  const bool has_norms = needs_norms(rows.scorer.metric);
  if (!codec && !has_norms) return space;
  const std::size_t first = std::max(codes.size(), squared_norms.size());
  const std::size_t count = space.rows.column.size() - first;
  const std::size_t dimension = rows.scorer.dimension();
  const std::size_t record_bytes = codec ? codec->shape().record_bytes() : 0;
  Buffer records(count * record_bytes);
  Buffer norms(has_norms ? count * sizeof(float) : 0);
  job.begin("encoding", count);
  job.for_ranges(count, kTogether, [&](std::size_t begin, std::size_t end, std::size_t) {
    thread_local std::vector<float> scratch;
    float* vectors = at_least(scratch, kTogether * dimension);
    for (std::size_t i = begin; i < end; ++i) {
      float* vector = vectors + (i - begin) * dimension;
      read_for_walk(space.rows, first + i, vector);
      if (has_norms) norms.as<float>()[i] = simd::squared_norm({vector, dimension});
    }
    if (codec)
      codec->encode({vectors, (end - begin) * dimension}, records.data() + begin * record_bytes);
    job.advance(end - begin);
  });
  if (codec) space.codes = extended(codes, std::move(records), record_bytes, job);
  if (has_norms)
    space.squared_norms = extended(squared_norms, std::move(norms), sizeof(float), job);
  return space;
}

WalkSpace WalkSpace::renumbered(const Numbering& numbers, Job& job) const {
  const auto by_node = [&](const Column& column) -> Column {
    if (column.size() == 0) return column;
    const std::size_t bytes = column.row_bytes();
    Buffer moved(column.bytes());
    job.for_ranges(column.size(), 1 << 15, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t node = begin; node < end; ++node) {
        std::copy_n(column.row(numbers.position_of(node)), bytes, moved.data() + node * bytes);
      }
    });
    return {SharedBytes::of(std::move(moved)), bytes};
  };
  return {rows, numbers, codec, by_node(codes), by_node(squared_norms)};
}

simd::NodeRecords WalkSpace::records() const {
  if (!codec) return {};
  return {codes.contiguous(), codec->shape().record_bytes(), codec->shape().nibbles};
}

bool WalkSpace::links_by_l2() const {
  float least = kInfinity;
  float greatest = 0;
  for (std::size_t node = 0; node < squared_norms.size(); ++node) {
    least = std::min(least, squared_norms.at<float>(node));
    greatest = std::max(greatest, squared_norms.at<float>(node));
  }
  return greatest <= 1.01F * least;
}

void WalkSpace::save(ContainerContents& contents) const {
  if (codec) {
    codec->save(contents);
    contents.add("walk.codes", codes);
  }
  if (needs_norms(rows.scorer.metric)) contents.add("walk.norms", squared_norms);
}

void WalkSpace::preload(Job& job) const {
  codes.preload(job);
  squared_norms.preload(job);
}

std::size_t WalkSpace::bytes() const {
  return (codec ? codes.bytes() + codec->bytes() : rows.column.bytes()) + squared_norms.bytes();
}

void WalkScorer::bind(const WalkSpace& space, bool links_by_l2) {
  space_ = &space;
  links_by_l2_ = links_by_l2;
  records_ = space.records();
  if (space.codec) {
    at_least(weights_, 2 * records_.record_bytes);
  } else {
    row_scorer_ = space.rows.scorer;
    at_least(vector_, row_scorer_.dimension());
  }
}

void WalkScorer::aim_all(const WalkSpace& space, QueryStates queries,
                         std::span<WalkScorer> scorers) {
  struct Work {
    std::vector<float> unit;
    std::vector<float> vectors;
    std::vector<float> squared_norms;
    std::vector<float> projected;
  };
  const Scratch<Work> work;
  const Metric metric = space.rows.scorer.metric;
  const std::size_t dimension = space.rows.scorer.dimension();
  const std::size_t codes = space.codec ? space.codec->shape().codes() : 0;
  float* squared_norms = at_least(work->squared_norms, queries.size());
  float* projected = at_least(work->projected, queries.size() * codes);
  if (space.codec) {
    float* unit = at_least(work->unit, dimension);
    float* vectors =
        at_least(work->vectors, queries.size() * dimension + simd::padded_size(dimension));
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const std::span<const float> values = queries[i]->query.values;
      float* vector = vectors + i * dimension;
      if (metric == Metric::inner_product) {
        std::ranges::copy(values, vector);
        continue;
      }
      if (metric == Metric::cosine) normalize(values, unit);
      squared_norms[i] =
          space.codec->centre(metric == Metric::cosine ? unit : values.data(), vector);
    }
    space.codec->project({{vectors, queries.size() * dimension}, dimension}, projected);
  }
  for (std::size_t i = 0; i < queries.size(); ++i) {
    scorers[i].bind(space);
    scorers[i].aim_at(queries[i]->query, projected + i * codes, squared_norms[i]);
  }
}

void WalkScorer::aim_at(const Query& query, const float* projected, float squared_norm) {
  const Metric metric = space_->rows.scorer.metric;
  const WalkCodec* codec = space_->codec.get();
  uses_norms_ = codec != nullptr && metric == Metric::mips_l2;
  own_norm_ = query.squared_norm;
  if (codec == nullptr) {
    row_scorer_.metric = metric;
    row_query_ = query;
  } else if (metric == Metric::inner_product) {
    code_query_ = codec->negated_dot_with(query.values, projected, weights_.data());
  } else {
    const simd::NodeQuery whole =
        codec->squared_distance_from(projected, squared_norm, weights_.data());
    // Between unit vectors, the cosine distance is half the squared one.
    const float factor = metric == Metric::cosine ? 0.5F : 1;
    code_query_ = {whole.weights, factor * whole.base, factor, factor * whole.dot_weight,
                   factor * whole.offset};
  }
}

void WalkScorer::aim_at_node(Node node) {
  const Metric metric = space_->rows.scorer.metric;
  uses_norms_ = !links_by_l2_;
  if (uses_norms_) own_norm_ = space_->squared_norms.at<float>(node);
  if (records_.data != nullptr) {
    space_->codes.row(node);
    code_query_ = simd::query_of_node(records_, node, weights_.data());
  } else {
    space_->rows.decode(space_->numbering.position_of(node), vector_.data());
    row_scorer_.metric = needs_norms(metric) ? Metric::l2 : metric;
    row_query_ = Query({vector_.data(), row_scorer_.dimension()});
  }
}

void WalkScorer::prefetch(Nodes nodes, std::size_t lines) const {
  const std::size_t most = bytes_to_fetch(lines);
  if (records_.data == nullptr) {
    const Column& column = space_->rows.column;
    for (const Node node : nodes) {
      nearmost::prefetch(column.row(space_->numbering.position_of(node)),
                         std::min(most, column.row_bytes()));
    }
    return;
  }
  for (std::size_t line = 0; line < std::min(most, records_.record_bytes); line += kCacheLine) {
    for (const Node node : nodes)
      nearmost::prefetch(records_.data + node * records_.record_bytes + line);
  }
}

simd::NodeFetch WalkScorer::fetch_by_number(std::size_t lines) const {
  return {records_.data, records_.record_bytes,
          std::min(bytes_to_fetch(lines), records_.record_bytes)};
}

// Kernels read the codes in place, so their blocks must be loaded first.
void WalkScorer::check_codes(Nodes nodes) const {
  if (space_->codes.complete()) return;
  for (const Node node : nodes) space_->codes.row(node);
}

void WalkScorer::score(Nodes nodes, float* distances) {
  if (records_.data == nullptr) {
    score_rows(nodes, distances);
  } else {
    check_codes(nodes);
    simd::score_nodes(records_, code_query_, nodes, distances);
  }
  if (uses_norms_) apply_norms(nodes, distances);
}

bool WalkScorer::tile(Nodes nodes, TiledNodes& tiled) const {
  if (records_.data == nullptr || !links_by_l2_) return false;
  check_codes(nodes);
  tiled.fill(records_, nodes);
  return true;
}

void WalkScorer::score_rows(Nodes nodes, float* distances) {
  pointers_.clear();
  for (const Node node : nodes)
    pointers_.push_back(space_->rows.column.row(space_->numbering.position_of(node)));
  row_scorer_.score(row_query_, pointers_, distances);
}

void WalkScorer::apply_norms(Nodes nodes, float* distances) const {
  constexpr float kLeastNorm = 1e-18F;
  const bool is_product = space_->rows.scorer.metric == Metric::inner_product;
  const float own = std::max(own_norm_, kLeastNorm);
  const float own_pull = pull_of(own);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const float other = std::max(space_->squared_norms.at<float>(nodes[i]), kLeastNorm);
    distances[i] = is_product ? distances[i] / pull_of(other) / own_pull
                              : (distances[i] + std::abs(own - other)) / std::max(own, other);
  }
}

}  // namespace nearmost
