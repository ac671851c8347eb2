#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "nearmost/schema.h"
#include "nearmost/search.h"
#include "nearmost/sparse.h"
#include "nearmost/value.h"

// What a collection is asked, and what it answers.
namespace nearmost {

struct Projected;

// Which fields come back.
struct Projection {
  // Unset or {"*"}: every scalar and array field.
  std::optional<std::vector<std::string>> output_fields{};
  bool include_vectors = false;
};

// Documents of one state of a collection. Values are read when asked for, so it keeps that state's
// memory and files in use. Later writes, and closing the collection, do not affect it.
class Records {
 public:
  using Place = std::int64_t;
  static constexpr Place kNowhere = -1;

  Records() = default;
  Records(std::shared_ptr<const Projected> source, std::vector<Place> places)
      : source_(std::move(source)), places_(std::move(places)) {}

  std::size_t size() const { return places_.size(); }
  // False for a key that `fetch` did not find. Such an entry cannot be read.
  bool found(std::size_t entry) const { return places_.at(entry) != kNowhere; }
  Value key(std::size_t entry) const;
  std::uint64_t doc_id(std::size_t entry) const;
  // The projected fields.
  Document fields(std::size_t entry) const;

  // The same by column, reusing the memory of `value`. Column 0 is the key.
  std::size_t column_count() const;
  const Field& column(std::size_t column) const;
  void read(std::size_t entry, std::size_t column, Value& value) const;

  // For the library's own use.
  std::span<const Place> places() const { return places_; }

 private:
  Place place_of(std::size_t entry) const;

  std::shared_ptr<const Projected> source_;
  std::vector<Place> places_;
};

// How a filter was evaluated, summed over the segments.
struct FilterStats {
  std::uint64_t indexed_tests = 0;
  std::uint64_t scanned_tests = 0;
  std::uint64_t cached_segments = 0;  // which had the answer from an earlier query
};

// Nearest first.
struct Matches : Records {
  std::vector<float> distances{};
  // One for each index searched and each run of unindexed documents scanned.
  std::vector<SearchStats> searches{};
  FilterStats filter{};
};

// Search with the vectors of these documents.
struct StoredKeys {
  std::vector<Value> keys;
};

// Without a field and a target, it lists the first k documents that pass the filter.
struct Search {
  std::string field{};
  // One dense vector, or any number of dense vectors, sparse vectors or keys.
  std::variant<std::monostate, std::span<const float>, Rows, SparseRows, StoredKeys> target{};
  // Its `filter` must be unset.
  SearchOptions options{};
};

struct GroupBy {
  std::string field;
  std::int64_t group_count = 10;
  std::int64_t k_per_group = 1;
};

struct MatchGroup {
  Value value;
  Matches matches;
};

// One search of a multi_query. `num_candidates` takes the place of its k.
struct Branch {
  Search search;
  std::optional<std::int64_t> num_candidates{};
};

struct ReciprocalRank {
  double rank_constant = 60;
};

struct Weighted {
  std::vector<double> weights;  // one a branch
};

struct Scored {
  Value key;
  double score = 0;
};

// Picks and scores at most k of the branches' documents. No lock is held while it runs.
using Reranker = std::function<std::vector<Scored>(std::span<const Matches> branches)>;

struct Fusion {
  std::int64_t k = 10;
  std::variant<ReciprocalRank, Weighted, Reranker> method{};
};

// Highest score first.
struct Fused : Records {
  std::vector<double> scores{};
};

}  // namespace nearmost
