#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "collection/store.h"

namespace nearmost {

// Neighbouring sealed segments of a snapshot. Only neighbours merge, which keeps doc_ids in order.
struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;
};

bool is_worth_rewriting(const Segment& segment);
// The run that upkeep should rewrite next, unasked.
std::optional<Run> next_merge(const Snapshot& state);
// The runs that are better merged and indexed once than indexed a segment at a time. They take in
// no indexed segment with a doc_id below `first_unflushed`.
std::vector<Run> runs_to_index(const Snapshot& state, std::uint64_t first_unflushed);
// The runs whose rewriting leaves no deleted document, and as few segments as can be.
std::vector<Run> runs_to_optimize(const Snapshot& state);

// Builds a whole index of a segment, and saves it unless the store is read-only.
std::shared_ptr<IndexSlot> make_index(Store& store, Store::Drafts& drafts, const Snapshot& state,
                                      const Segment& segment, std::size_t column,
                                      const Context& context);

// Replaces the runs with indexed segments of their live documents, in one commit. Writes go on
// meanwhile, but no other compaction or change of index may.
void compact(Store& store, const Snapshot& state, const std::vector<Run>& runs,
             const Context& context);

}  // namespace nearmost
