#include "store/row_loader.h"

#include <algorithm>

#include "scan/row_part.h"
#include "store/table_source.h"

namespace nearmost {
namespace {

// A scan of the same rows, in larger parts, has list 0 in the cache.
constexpr std::uint32_t kScatteredList = 1;

}  // namespace

std::size_t LoadedRows::place_of(std::uint32_t position) const {
  return std::ranges::lower_bound(numbers_, position / rows_per_part_) - numbers_.begin();
}

const std::byte* LoadedRows::row(std::uint32_t position) const {
  if (position >= stored_rows_) return column_.row(position);
  const auto& part = static_cast<const RowPart&>(*parts_[place_of(position)].part);
  return part.run().row(position % rows_per_part_);
}

bool LoadedRows::claim_read(std::uint32_t position) {
  return position < stored_rows_ && std::exchange(parts_[place_of(position)].was_read, false);
}

// A part is the rows of about one checksummed block, since no less can be read.
RowLoader::RowLoader(const StoredRows& rows, std::shared_ptr<const Input> input,
                     std::size_t block_bytes)
    : stored_rows_(rows.column.size()),
      rows_per_part_(std::max<std::size_t>(block_bytes / rows.column.row_bytes(), 1)),
      most_positions_(
          ceil_div(kMostBytesPerRead, rows_per_part_ * rows.column.row_bytes() + block_bytes)),
      source_(std::make_shared<TableSource>(rows, IdTable(), std::move(input), rows_per_part_)),
      parts_(source_, std::make_shared<PartCache>(0)) {}

void RowLoader::keep_in(const std::shared_ptr<PartCache>& cache, std::uint64_t tag) {
  if (keeps_) return;
  keeps_ = true;
  parts_ = {source_, cache, tag};
}

LoadedRows RowLoader::load(const Column& column, std::span<const std::uint32_t> positions,
                           Job& job) const {
  LoadedRows loaded(column, stored_rows_, rows_per_part_);
  std::vector<std::uint32_t>& numbers = loaded.numbers_;
  for (const std::uint32_t position : positions) {
    if (position < stored_rows_) numbers.push_back(position / rows_per_part_);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  loaded.parts_.reserve(numbers.size());
  for (const std::uint32_t number : numbers) {
    loaded.parts_.push_back(parts_.want({kScatteredList, number}, 1));
  }
  parts_.load(loaded.parts_, parts_.read(loaded.parts_), Acceleration::never, job);
  return loaded;
}

}  // namespace nearmost
