#include "sparse/posting_scan.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "base/scratch.h"
#include "simd/bound_sums.h"

namespace nearmost {
namespace {

// Its sums stay in the first-level cache.
constexpr std::size_t kWindow = 16384;
// With a weight rounded up for each entry of a query, a sum still fits 16 bits.
constexpr double kMostTotalWeight = UINT16_MAX - kMostSparseEntries - 1;

struct Match {
  const Postings::Term* term = nullptr;
  double most = 0;  // the greatest product that it adds
};

struct Cursor {
  const std::uint32_t* next = nullptr;
  std::uint32_t weight = 0;
};

// Bounds are whole multiples of a unit that is chosen for the query. Every step rounds up and
// negative parts are left out, so no bound is below its product.
class BoundScan {
 public:
  void run(const Postings& postings, const RowScan& scan) {
    if (!aim(postings, scan.query)) return;
    // A scan that was ended by an exception has left its sums behind.
    if (std::exchange(is_running_, true)) sums_.fill(0);
    const std::size_t rows = round_up(postings.rows(), simd::kBoundBlock);
    // Windows start small, since the bar is low until some rows have been scored.
    for (std::size_t begin = 0, end = 0; begin < rows; begin = end) {
      end = std::min(rows, begin + std::clamp(begin, simd::kBoundBlock, kWindow));
      const std::uint32_t bar = bar_for(scan.state.best);
      if (bar > total_weight_) break;
      add_lists(begin, end);
      score(rows_reaching(bar, begin, end), postings.first(), scan);
    }
    is_running_ = false;
  }

 private:
  // Returns whether any product can be positive.
  bool aim(const Postings& postings, SparseVector query) {
    for (const std::uint32_t coordinate : query.coordinates) postings.prefetch_term(coordinate);
    matches_.clear();
    double greatest = 0;
    double total = 0;
    for (std::size_t i = 0; i < query.size(); ++i) {
      const Postings::Term* term = postings.find(query.coordinates[i], query.values[i] < 0);
      const double most = term == nullptr ? 0 : std::abs(double{query.values[i]}) * term->greatest;
      if (most == 0) continue;
      matches_.push_back({term, most});
      greatest = std::max(greatest, most);
      total += most;
    }
    unit_ = std::max(greatest / 253, total / kMostTotalWeight * (256.0 / 255));
    total_weight_ = 0;
    cursors_.clear();
    columns_.clear();
    for (const Match& match : matches_) {
      // bound_part() divides by 256, and the greatest code is 255.
      const auto weight = static_cast<std::uint16_t>(match.most / unit_ * (256.0 / 255) + 1);
      total_weight_ += weight;
      if (match.term->is_column) {
        columns_.push_back({postings.column(*match.term), weight});
      } else {
        cursors_.push_back({postings.list(*match.term), weight});
        prefetch(cursors_.back().next);
      }
    }
    std::ranges::sort(columns_, {}, &simd::CodeColumn::weight);
    query_.assign(query);
    return !matches_.empty();
  }

  // The least bound that a result can have. A product just below the threshold may round to it.
  std::uint32_t bar_for(const TopK& best) const {
    const double least = (-double{best.threshold()} * (1 - FLT_EPSILON) - FLT_TRUE_MIN) / unit_;
    return static_cast<std::uint32_t>(std::clamp(least + 1, 1.0, UINT16_MAX + 1.0));
  }

  void add_lists(std::size_t begin, std::size_t end) {
    const std::uint32_t limit = end << 8;
    for (Cursor& cursor : cursors_) {
      const std::uint32_t weight = cursor.weight;
      const std::uint32_t* next = cursor.next;
      for (; *next < limit; ++next) {
        sums_[(*next >> 8) - begin] += simd::bound_part(*next & 255, weight);
      }
      cursor.next = next;
      prefetch(next, 3 * kCacheLine);
    }
  }

  // Columns that together weigh under two fifths of the bar are read only for the rows near it.
  std::span<simd::RowBound> rows_reaching(std::uint32_t bar, std::size_t begin, std::size_t end) {
    std::size_t light = 0;
    std::uint32_t missing = 0;
    while (light < columns_.size() && 5 * (missing + columns_[light].weight) < 2 * bar) {
      missing += columns_[light++].weight;
    }
    std::size_t count =
        simd::take_sums_reaching(std::span(sums_).first(end - begin), begin,
                                 std::span(columns_).subspan(light), bar - missing, near_.data());
    while (light-- > 0) {
      const simd::CodeColumn column = columns_[light];
      missing -= column.weight;
      std::size_t kept = 0;
      for (simd::RowBound bound : std::span(near_).first(count)) {
        bound.sum += simd::bound_part(column.codes[bound.row], column.weight);
        near_[kept] = bound;
        kept += static_cast<std::size_t>(bound.sum + missing >= bar);
      }
      count = kept;
    }
    return std::span(near_).first(count);
  }

  void score(std::span<simd::RowBound> bounds, std::size_t first, const RowScan& scan) {
    constexpr std::size_t kAhead = 8;
    std::size_t count = 0;
    for (const simd::RowBound bound : bounds) {
      if (!scan.passes(first + bound.row)) continue;
      scan.rows.prefetch_offset(first + bound.row);
      bounds[count++] = bound;
    }
    for (std::size_t i = 0; i < std::min(count, kAhead); ++i) {
      scan.rows.prefetch_entries(first + bounds[i].row);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (i + kAhead < count) scan.rows.prefetch_entries(first + bounds[i + kAhead].row);
      if (bounds[i].sum < bar_for(scan.state.best)) continue;
      const std::uint32_t position = first + bounds[i].row;
      const float distance = distance_of(query_.product(scan.rows[position]));
      ++scan.state.stats.rows_scored;
      if (distance < 0) scan.offer(distance, position);
    }
  }

  alignas(kCacheLine) std::array<std::uint16_t, kWindow> sums_{};
  std::array<simd::RowBound, kWindow> near_;
  HashedVector query_;
  std::vector<Match> matches_;
  std::vector<Cursor> cursors_;
  std::vector<simd::CodeColumn> columns_;  // lightest first
  double unit_ = 0;
  std::uint32_t total_weight_ = 0;
  bool is_running_ = false;
};

}  // namespace

bool may_overflow(SparseVector query, const Postings& postings) {
  double total = 0;
  for (const float value : query.values) total += std::abs(value);
  return !(total * postings.greatest() < FLT_MAX);
}

void scan_positive_products(const Postings& postings, const RowScan& scan) {
  const Scratch<BoundScan> bounds;
  bounds->run(postings, scan);
  scan.state.stats.rows_scanned += postings.rows();
}

}  // namespace nearmost
