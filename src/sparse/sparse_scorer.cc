#include "sparse/sparse_scorer.h"

#include <algorithm>

#include "io/checksum.h"

namespace nearmost {

void SparseScorer::bind(const StoredVectors& vectors, const Numbering& numbering,
                        const Rarity* rarity) {
  rows_ = VectorReader(vectors);
  numbering_ = &numbering;
  rarity_ = rarity;
}

float SparseScorer::distance_to(std::uint32_t position) {
  const double product = target_.product(rows_[position]);
  if (rarity_ == nullptr) return distance_of(product);
  return static_cast<float>(std::max(0.0, 1 - product * rarity_->inverse_norm(position)));
}

void SparseScorer::aim_at_node(Node node) {
  const std::uint32_t position = numbering_->position_of(node);
  target_.assign(rarity_->as_query(rows_[position], position, weighted_));
}

void SparseScorer::prefetch(Nodes nodes, std::size_t lines) const {
  for (const Node node : nodes) {
    const std::uint32_t position = numbering_->position_of(node);
    rows_.prefetch_offset(position);
    if (rarity_ != nullptr) nearmost::prefetch(&rarity_->inverse_norm(position));
  }
  for (const Node node : nodes) {
    rows_.prefetch_entries(numbering_->position_of(node),
                           lines == 0 ? SIZE_MAX : lines * kCacheLine);
  }
}

void SparseScorer::score(Nodes nodes, float* distances) {
  for (const Node node : nodes) *distances++ = distance_to(numbering_->position_of(node));
}

std::uint64_t SparseIdentity::fingerprint(std::uint32_t position) const {
  const StoredVector row = rows_[position];
  return checksum(row.value_bytes(), checksum(row.coordinate_bytes()));
}

bool SparseIdentity::same(std::uint32_t position, std::uint32_t other) const {
  const StoredVector a = rows_[position];
  const StoredVector b = rows_[other];
  return std::ranges::equal(a.coordinate_bytes(), b.coordinate_bytes()) &&
         std::ranges::equal(a.value_bytes(), b.value_bytes());
}

}  // namespace nearmost
