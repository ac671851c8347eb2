#include "collection/key_table.h"

#include <atomic>
#include <bit>

#include "base/fail.h"
#include "io/checksum.h"

namespace nearmost {

HashedKey::HashedKey(std::string_view key_cell) : cell(key_cell), hash(checksum(bytes_in(cell))) {}

KeyTable::KeyTable(Column stored, std::size_t rows)
    : stored_(std::move(stored)), buckets_(std::bit_ceil(rows)), rows_(rows) {}

std::size_t KeyTable::words_for(std::size_t rows) { return std::bit_ceil(rows) + rows; }

Column KeyTable::words_of(const Cells& keys) {
  const std::shared_ptr<Buffer> words = KeyTable().with(keys).growing_;
  return {SharedBytes{words->bytes().first(sizeof(std::uint32_t) * words_for(keys.size())), words},
          sizeof(std::uint32_t)};
}

KeyTable KeyTable::with(const Cells& keys) const {
  KeyTable longer = *this;
  if (!growing_ || keys.size() > buckets_) {
    longer.buckets_ = std::bit_ceil(keys.size());
    longer.growing_ = std::make_shared<Buffer>(2 * longer.buckets_ * sizeof(std::uint32_t));
    longer.rows_ = 0;
  }
  const std::span words = longer.growing_->as<std::uint32_t>();
  for (std::size_t row = longer.rows_; row < keys.size(); ++row) {
    if (keys.is_null(row)) continue;
    const std::atomic_ref head(words[HashedKey(keys[row]).hash & (longer.buckets_ - 1)]);
    words[longer.buckets_ + row] = head.load(std::memory_order_relaxed);
    head.store(row + 1, std::memory_order_release);
  }
  longer.rows_ = keys.size();
  return longer;
}

std::uint32_t KeyTable::word(std::size_t index) const {
  if (!growing_) return stored_.at<std::uint32_t>(index);
  return std::atomic_ref(growing_->as<std::uint32_t>()[index]).load(std::memory_order_acquire);
}

std::optional<std::uint32_t> KeyTable::follow(std::uint32_t link, const Cells& keys,
                                              std::string_view key) const {
  // Each link leads to an earlier row.
  for (std::size_t most = growing_ ? buckets_ : rows_; link != 0; link = word(buckets_ + most)) {
    if (link > most) fail(ErrorCode::data_loss, "a table of keys has a broken link");
    most = link - 1;
    // Rows past ours belong to a newer copy.
    if (link <= rows_ && keys[link - 1] == key) return link - 1;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> KeyTable::find(const Cells& keys, const HashedKey& key) const {
  if (rows_ == 0) return std::nullopt;
  return follow(word(key.hash & (buckets_ - 1)), keys, key.cell);
}

std::optional<std::uint32_t> KeyTable::earlier(const Cells& keys, std::size_t row) const {
  return follow(word(buckets_ + row), keys, keys[row]);
}

}  // namespace nearmost
