#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "nearmost/filter.h"

namespace nearmost {

// The most that k or ef may be.
inline constexpr std::int64_t kMostResults = 100'000;

// What fills the places of a short result. Only the distance tells it from a real id -1.
inline constexpr std::int64_t kNoId = -1;
inline constexpr float kNoDistance = FLT_MAX;

// The lists an IVF search scans.
struct Nprobe {
  std::int64_t lists = 0;
};

// The candidates a graph search holds.
struct Ef {
  std::int64_t candidates = 0;
};

// The candidates a diskann search holds.
struct ListSize {
  std::int64_t candidates = 0;
};

// The share of the true k nearest that queries should find, on average. The index works out the
// width, and refines if it has to. A target out of its reach is an error.
struct Recall {
  double target = 0;
};

// What a search with no width aims for, as far as the index can. Paimon's types aim for nothing.
inline constexpr double kDefaultRecall = 0.95;

// An option that the index's type doesn't take is an error.
struct SearchOptions {
  std::int64_t k = 10;
  // Unset, the index chooses a width, and widens it until the result is full.
  std::variant<std::monostate, Nprobe, Ef, ListSize, Recall> width{};
  Filter filter{};
  // Keeps only distances up to this one.
  std::optional<float> radius{};
  // Scores every eligible row, with no lists or graph.
  bool linear = false;
  // Scores the candidates again from the original vectors.
  bool refine = false;
  // With `refine`, scans keep k * scale_factor candidates; 10 when unset.
  std::optional<double> scale_factor{};
  // The most that a filter may multiply the first automatic nprobe by.
  std::optional<std::int64_t> max_initial_filter_expansion_factor{};
  // How many of a node's neighbours a graph walk prefetches, and how many cache lines of each.
  std::optional<std::int64_t> prefetch_offset{};
  std::optional<std::int64_t> prefetch_lines{};
};

enum class Plan : std::uint8_t {
  scan,           // every row
  lists,          // the nearest lists
  graph,          // a graph walk
  filtered_scan,  // only the rows that the filter allows
};

std::string_view to_string(Plan plan);

// The queries on which the recall of each width was measured.
enum class CalibratedOn : std::uint8_t {
  nothing,  // the width did not come from a recall
  rows,     // the index's own rows, by its build
  queries,  // those given to Index::calibrate
};

std::string_view to_string(CalibratedOn source);

// What one query cost. In a batch, a read counts for the first query that needed it.
struct SearchStats {
  Plan plan = Plan::scan;
  CalibratedOn calibration = CalibratedOn::nothing;
  std::uint64_t width = 0;  // the nprobe, ef or list size used in the end
  std::uint64_t rows_scanned = 0;
  std::uint64_t rows_scored = 0;  // those of them whose stored vector was read
  std::uint64_t bytes_read = 0;
  std::uint64_t read_requests = 0;  // the ranges asked of the reader
  std::uint64_t read_rounds = 0;
};

// The caller's memory for [queries][k] results, best first, and optionally [queries] statistics.
struct ResultSpans {
  std::span<std::int64_t> ids;
  std::span<float> distances;
  std::span<SearchStats> stats{};
};

struct Results {
  std::size_t k = 0;
  std::vector<std::int64_t> ids;
  std::vector<float> distances;
  std::vector<SearchStats> stats;
};

struct GroupOptions {
  // One label for each row, in the order the rows were added.
  std::span<const std::int64_t> labels;
  std::int64_t group_count = 10;
  std::int64_t k_per_group = 1;
};

struct Group {
  std::int64_t label = 0;
  std::vector<std::int64_t> ids;
  std::vector<float> distances;
};

}  // namespace nearmost
