#include "sparse/rows.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <functional>

#include "base/scratch.h"

namespace nearmost {
namespace {

constexpr std::size_t kRowsPerTask = 2048;

struct PackedEntries : std::vector<std::uint64_t> {};

void check_layout(const SparseRows& rows, std::string_view noun) {
  if (rows.coordinates.size() != rows.values.size()) {
    reject("there are {} coordinates for {} values", rows.coordinates.size(), rows.values.size());
  }
  if (rows.count() == 0 && !rows.values.empty() &&
      (rows.offsets.empty() || rows.offsets[0] > rows.values.size())) {
    reject("there are {} values, but no offsets that place them in rows", rows.values.size());
  }
  for (std::size_t row = 0; row < rows.count(); ++row) {
    const std::uint64_t begin = rows.offsets[row];
    const std::uint64_t end = rows.offsets[row + 1];
    if (begin > end || end > rows.values.size()) {
      reject("{} {} has the offsets {} to {}, which are no range of the {} values", noun, row,
             begin, end, rows.values.size());
    }
    if (end - begin > kMostSparseEntries) {
      reject("{} {} has {} entries, and the most is {}", noun, row, end - begin,
             kMostSparseEntries);
    }
  }
}

// The first of two neighbours that don't ascend, or else the end.
auto first_disorder(std::span<const std::uint32_t> coordinates) {
  return std::ranges::adjacent_find(coordinates, std::greater_equal());
}

void sort_into(SparseVector vector, std::uint32_t* coordinates, float* values,
               PackedEntries& packed) {
  packed.resize(vector.size());
  for (std::size_t i = 0; i < packed.size(); ++i) {
    packed[i] =
        std::uint64_t{vector.coordinates[i]} << 32 | std::bit_cast<std::uint32_t>(vector.values[i]);
  }
  std::sort(packed.begin(), packed.end());
  for (std::size_t i = 0; i < packed.size(); ++i) {
    coordinates[i] = packed[i] >> 32;
    values[i] = std::bit_cast<float>(static_cast<std::uint32_t>(packed[i]));
  }
}

SparseRows sorted_copy(const SparseRows& rows, SparseBuffer& storage, Job& job) {
  storage.offsets.resize(rows.offsets.size());
  std::ranges::transform(rows.offsets, storage.offsets.begin(),
                         [&](std::uint64_t offset) { return offset - rows.offsets.front(); });
  storage.coordinates.resize(storage.offsets.back());
  storage.values.resize(storage.offsets.back());
  job.for_ranges(rows.count(), kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
    const Scratch<PackedEntries> packed;
    for (std::size_t row = begin; row < end; ++row) {
      sort_into(row_of(rows, row), storage.coordinates.data() + storage.offsets[row],
                storage.values.data() + storage.offsets[row], *packed);
    }
  });
  return storage.rows();
}

void check_sorted_row(SparseVector vector, std::string_view noun, std::size_t row, float limit) {
  const auto repeated = first_disorder(vector.coordinates);
  if (repeated != vector.coordinates.end()) {
    reject("{} {} has the coordinate {} twice", noun, row, *repeated);
  }
  for (std::size_t i = 0; i < vector.size(); ++i) {
    const float value = vector.values[i];
    if (std::abs(value) < limit) continue;
    reject("{} {} has the value {} at coordinate {}, and {}", noun, row, value,
           vector.coordinates[i],
           std::isfinite(value) ? fmt::format("the encoding holds magnitudes below {}", limit)
                                : "values must be finite");
  }
}

}  // namespace

SparseRows check_and_sort(const SparseRows& rows, std::string_view noun, SparseBuffer& storage,
                          Job& job, float limit) {
  check_layout(rows, noun);
  if (rows.count() == 0) return {};
  std::atomic<bool> is_sorted = true;
  job.for_ranges(rows.count(), kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end && is_sorted; ++row) {
      if (!std::ranges::is_sorted(row_of(rows, row).coordinates)) is_sorted = false;
    }
  });
  const SparseRows sorted = is_sorted ? rows : sorted_copy(rows, storage, job);
  job.for_ranges(rows.count(), kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end; ++row) {
      check_sorted_row(row_of(sorted, row), noun, row, limit);
    }
  });
  return sorted;
}

}  // namespace nearmost
