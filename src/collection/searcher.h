#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "collection/reader.h"
#include "rank/top_k.h"

namespace nearmost {

void check_count(std::string_view name, std::int64_t count);

// One checked search of one vector field, over the segments of a read.
class Searcher {
 public:
  Searcher(Reader& reader, const Search& search, const Context& context);

  std::size_t query_count() const { return queries_.count; }
  Metric metric() const { return field_.metric(); }

  // The k nearest documents of each query.
  std::vector<Matches> nearest(std::int64_t k);
  // For one query. It is defined beside the rest of grouping.
  std::vector<MatchGroup> groups(const GroupBy& group_by);

 private:
  class Grouper;

  const Segment& segment(std::size_t position) const { return *reader_.state().segments[position]; }
  // The search's options, for the index of a segment.
  SearchOptions options_for(std::size_t position, const Selection& selection) const;
  // Runs a step that reads an index. If that proves damaged, marks it and returns false.
  bool try_index(IndexSlot& slot, FunctionRef<void()> step);
  // Returns how many of the segment's rows the index answered for.
  std::size_t search_index(std::size_t position, std::span<TopK> best, std::span<Matches> results);
  // Offers the exact distances of these rows, from `first` on. A hit's id is its place.
  SearchStats scan(std::size_t position, const Bits& rows, std::size_t first, std::size_t query,
                   TopK& best, Job& job) const;
  Matches matches_of(std::span<const Hit> hits) const;

  Reader& reader_;
  const Context& context_;
  std::size_t column_;
  const VectorField& field_;
  Vectors queries_;
  SearchOptions options_;
};

// A search with no field lists documents.
std::vector<Matches> run_query(Reader& reader, const Search& search, const Context& context);

}  // namespace nearmost
