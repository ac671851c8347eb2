#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/function_ref.h"

namespace nearmost {

// Bit i is test(i), for i below `count`.
template <class Test>
std::uint64_t bits_where(std::size_t count, const Test& test) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < count; ++i) bits |= std::uint64_t{test(i)} << i;
  return bits;
}

// Allowed ids that are too scattered for a plain bit set.
class SparseIds {
 public:
  virtual ~SparseIds() = default;

  virtual bool contains(std::int64_t id) const = 0;
  // Unknown for a predicate, which cannot be listed either.
  virtual std::optional<std::uint64_t> count() const = 0;
  virtual void for_each(FunctionRef<void(std::int64_t)> visit) const = 0;
};

// What a public Filter holds. Safe for concurrent use.
class IdFilter {
 public:
  explicit IdFilter(std::vector<std::uint64_t> bits);
  explicit IdFilter(std::unique_ptr<const SparseIds> ids);

  bool allows(std::int64_t id) const {
    const auto word = static_cast<std::uint64_t>(id) / 64;
    if (word < bits_.size()) return ((bits_[word] >> (id & 63)) & 1) != 0;
    return sparse_ && sparse_->contains(id);
  }

  // Bit i is set if it allows first + i, for i below `count`, which is 1 to 64.
  std::uint64_t allowed_from(std::uint64_t first, std::size_t count) const;

  std::optional<std::uint64_t> count() const { return count_; }
  // Needs a known count.
  void for_each(FunctionRef<void(std::int64_t)> visit) const;

  // Remembers what one index derived from this filter, for as long as both live.
  std::shared_ptr<const void> memo(const std::shared_ptr<const void>& index,
                                   FunctionRef<std::shared_ptr<const void>()> derive) const;

 private:
  struct Memo {
    std::weak_ptr<const void> index;
    std::shared_ptr<const void> value;
  };

  std::vector<std::uint64_t> bits_;
  std::unique_ptr<const SparseIds> sparse_;
  std::optional<std::uint64_t> count_;
  mutable std::mutex memo_mutex_;
  mutable std::vector<Memo> memos_;
};

// Which rows one search may return.
struct RowFilter {
  const IdFilter* ids = nullptr;
  const FunctionRef<bool(std::uint32_t)>* positions = nullptr;

  bool active() const { return ids != nullptr || positions != nullptr; }
  bool allows(std::int64_t id, std::uint32_t position) const {
    return (ids == nullptr || ids->allows(id)) && (positions == nullptr || (*positions)(position));
  }
  // How many ids it allows, where that is known. The index need not hold them all.
  std::optional<std::uint64_t> count() const {
    return ids == nullptr ? std::nullopt : ids->count();
  }
  // The most of these rows that it can allow, as a share.
  double share_of(std::uint64_t rows) const {
    const std::uint64_t allowed = count().value_or(rows);
    return allowed >= rows ? 1 : static_cast<double>(allowed) / static_cast<double>(rows);
  }
};

}  // namespace nearmost
