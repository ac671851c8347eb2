#include "rank/id_filter.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "nearmost/filter.h"
#include "rank/roaring_ids.h"

namespace nearmost {
namespace {

class PredicateIds final : public SparseIds {
 public:
  explicit PredicateIds(std::function<bool(std::int64_t)> allows) : allows_(std::move(allows)) {}

  bool contains(std::int64_t id) const override { return allows_(id); }
  std::optional<std::uint64_t> count() const override { return std::nullopt; }
  void for_each(FunctionRef<void(std::int64_t)> /*visit*/) const override {
    fail(ErrorCode::internal, "a predicate filter cannot be listed");
  }

 private:
  std::function<bool(std::int64_t)> allows_;
};

// A bit set is the fastest to test, and is used where it takes little more room than the ids.
bool suits_bits(std::uint64_t greatest, std::uint64_t count) {
  return greatest / 64 < std::min<std::uint64_t>(32 * count + 1024, std::uint64_t{1} << 24);
}

void set_bit(std::vector<std::uint64_t>& bits, std::uint64_t id) {
  bits[id / 64] |= std::uint64_t{1} << (id % 64);
}

}  // namespace

IdFilter::IdFilter(std::vector<std::uint64_t> bits) : bits_(std::move(bits)) {
  std::uint64_t count = 0;
  for (const std::uint64_t word : bits_) count += std::popcount(word);
  count_ = count;
}

IdFilter::IdFilter(std::unique_ptr<const SparseIds> ids)
    : sparse_(std::move(ids)), count_(sparse_->count()) {}

std::uint64_t IdFilter::allowed_from(std::uint64_t first, std::size_t count) const {
  if (sparse_) {
    return bits_where(count, [&](std::size_t i) {
      return sparse_->contains(static_cast<std::int64_t>(first + i));
    });
  }
  const auto word = [&](std::size_t index) { return index < bits_.size() ? bits_[index] : 0; };
  const __uint128_t two = __uint128_t{word(first / 64 + 1)} << 64 | word(first / 64);
  return static_cast<std::uint64_t>(two >> (first % 64)) & (~std::uint64_t{0} >> (64 - count));
}

void IdFilter::for_each(FunctionRef<void(std::int64_t)> visit) const {
  if (sparse_) sparse_->for_each(visit);
  for (std::size_t word = 0; word < bits_.size(); ++word) {
    for (std::uint64_t left = bits_[word]; left != 0; left &= left - 1) {
      visit(static_cast<std::int64_t>(64 * word + std::countr_zero(left)));
    }
  }
}

std::shared_ptr<const void> IdFilter::memo(
    const std::shared_ptr<const void>& index,
    FunctionRef<std::shared_ptr<const void>()> derive) const {
  const std::scoped_lock lock(memo_mutex_);
  std::erase_if(memos_, [](const Memo& memo) { return memo.index.expired(); });
  for (const Memo& memo : memos_) {
    if (memo.index.lock() == index) return memo.value;
  }
  memos_.push_back({index, derive()});
  return memos_.back().value;
}

Filter Filter::of_ids(std::span<const std::int64_t> ids) {
  std::uint64_t greatest = 0;
  for (const std::int64_t id : ids) greatest = std::max(greatest, static_cast<std::uint64_t>(id));
  if (!suits_bits(greatest, ids.size())) {
    return Filter(std::make_shared<IdFilter>(RoaringIds::of_ids(ids)));
  }
  std::vector<std::uint64_t> bits(greatest / 64 + 1);
  for (const std::int64_t id : ids) set_bit(bits, id);
  return of_bits(std::move(bits));
}

Filter Filter::of_roaring(std::span<const std::byte> bytes) {
  auto ids = RoaringIds::parse(bytes);
  if (!suits_bits(ids->greatest(), ids->count().value_or(0))) {
    return Filter(std::make_shared<IdFilter>(std::move(ids)));
  }
  std::vector<std::uint64_t> bits(ids->greatest() / 64 + 1);
  ids->for_each([&](std::int64_t id) { set_bit(bits, id); });
  return of_bits(std::move(bits));
}

Filter Filter::of_bits(std::vector<std::uint64_t> words) {
  return Filter(std::make_shared<IdFilter>(std::move(words)));
}

Filter Filter::of_predicate(std::function<bool(std::int64_t)> allows) {
  if (!allows) reject("the filter's predicate is empty");
  return Filter(std::make_shared<IdFilter>(std::make_unique<PredicateIds>(std::move(allows))));
}

}  // namespace nearmost
