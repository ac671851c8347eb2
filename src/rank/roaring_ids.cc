#include "rank/roaring_ids.h"

#include <roaring/roaring.h>

#include <bit>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/memory.h"

namespace nearmost {
namespace {

// Old releases of CRoaring trust what they deserialise, so the bytes are walked here first.
class FormatCheck {
 public:
  explicit FormatCheck(std::span<const std::byte> bytes) : size_(bytes.size()), rest_(bytes) {}

  void require(bool holds, std::string_view problem) const {
    if (!holds) {
      reject("the filter is not a portable 64-bit Roaring bitmap: {} (near byte {} of {})", problem,
             size_ - rest_.size(), size_);
    }
  }

  std::span<const std::byte> take(std::size_t size) {
    require(size <= rest_.size(), "it is cut short");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <class T>
  T take() {
    return load<T>(take(sizeof(T)).data());
  }

  bool at_end() const { return rest_.empty(); }

  std::span<const std::byte> take_bitmap() {
    const std::span<const std::byte> start = rest_;
    const auto cookie = take<std::uint32_t>();
    const bool has_runs = (cookie & 0xFFFF) == 12347;
    require(has_runs || cookie == 12346, "a bitmap has an unknown cookie");
    const std::size_t containers = has_runs ? (cookie >> 16) + 1 : take<std::uint32_t>();
    require(containers <= 65536, "a bitmap has too many containers");
    const auto run_flags = take(has_runs ? ceil_div(containers, 8) : 0);
    const auto directory = copy_as<std::uint16_t>(take(4 * containers));
    if (!has_runs || containers >= 4) take(4 * containers);
    for (std::size_t i = 0; i < containers; ++i) {
      require(i == 0 || directory[2 * i] > directory[2 * i - 2], "containers are out of order");
      const std::size_t stated = directory[2 * i + 1] + std::size_t{1};
      const bool is_runs = has_runs && (std::to_integer<int>(run_flags[i / 8] >> (i % 8)) & 1) != 0;
      std::size_t found = stated;
      if (is_runs) {
        found = take_runs();
      } else if (stated > 4096) {
        found = take_words();
      } else {
        take_values(stated);
      }
      require(found == stated, "a container's count is wrong");
    }
    return start.first(start.size() - rest_.size());
  }

 private:
  std::size_t take_runs() {
    std::size_t found = 0;
    std::size_t end = 0;
    for (auto runs = take<std::uint16_t>(); runs > 0; --runs) {
      const std::size_t first = take<std::uint16_t>();
      const std::size_t length = take<std::uint16_t>() + std::size_t{1};
      require(first >= end && first + length <= 65536, "runs overlap or are out of range");
      end = first + length;
      found += length;
    }
    return found;
  }

  std::size_t take_words() {
    std::size_t found = 0;
    for (int word = 0; word < 1024; ++word) found += std::popcount(take<std::uint64_t>());
    return found;
  }

  void take_values(std::size_t count) {
    for (int previous = -1; count > 0; --count) {
      const int value = take<std::uint16_t>();
      require(value > std::exchange(previous, value), "values are out of order");
    }
  }

  std::size_t size_;
  std::span<const std::byte> rest_;
};

std::uint32_t high_half(std::int64_t id) { return static_cast<std::uint64_t>(id) >> 32; }

}  // namespace

struct RoaringIds::Bitmap {
  explicit Bitmap(roaring_bitmap_t* made) : low_halves(made, roaring_bitmap_free) {
    if (made == nullptr) throw std::bad_alloc();
  }

  std::unique_ptr<roaring_bitmap_t, decltype(&roaring_bitmap_free)> low_halves;
};

std::unique_ptr<RoaringIds> RoaringIds::of_ids(std::span<const std::int64_t> ids) {
  auto set = std::make_unique<RoaringIds>();
  for (const std::int64_t id : ids) {
    auto& bucket = set->buckets_[high_half(id)];
    if (!bucket) bucket = std::make_shared<Bitmap>(roaring_bitmap_create());
    roaring_bitmap_add(bucket->low_halves.get(), static_cast<std::uint32_t>(id));
  }
  return set;
}

std::unique_ptr<RoaringIds> RoaringIds::parse(std::span<const std::byte> bytes) {
  auto set = std::make_unique<RoaringIds>();
  FormatCheck check(bytes);
  std::int64_t previous = -1;
  for (auto left = check.take<std::uint64_t>(); left > 0; --left) {
    const auto high = check.take<std::uint32_t>();
    check.require(high > std::exchange(previous, high), "buckets are out of order");
    const auto bitmap = check.take_bitmap();
    if (high >= std::uint32_t{1} << 31) continue;
    set->buckets_[high] = std::make_shared<Bitmap>(roaring_bitmap_portable_deserialize_safe(
        reinterpret_cast<const char*>(bitmap.data()), bitmap.size()));
  }
  check.require(check.at_end(), "bytes follow the last bucket");
  return set;
}

bool RoaringIds::contains(std::int64_t id) const {
  const auto bucket = buckets_.find(high_half(id));
  return bucket != buckets_.end() &&
         roaring_bitmap_contains(bucket->second->low_halves.get(), static_cast<std::uint32_t>(id));
}

std::optional<std::uint64_t> RoaringIds::count() const {
  std::uint64_t total = 0;
  for (const auto& [high, bucket] : buckets_) {
    total += roaring_bitmap_get_cardinality(bucket->low_halves.get());
  }
  return total;
}

void RoaringIds::for_each(FunctionRef<void(std::int64_t)> visit) const {
  for (const auto& [high, bucket] : buckets_) {
    std::vector<std::uint32_t> lows(roaring_bitmap_get_cardinality(bucket->low_halves.get()));
    roaring_bitmap_to_uint32_array(bucket->low_halves.get(), lows.data());
    for (const std::uint32_t low : lows) {
      visit(static_cast<std::int64_t>(std::uint64_t{high} << 32 | low));
    }
  }
}

std::uint64_t RoaringIds::greatest() const {
  if (buckets_.empty()) return 0;
  const auto& [high, bucket] = *buckets_.rbegin();
  return std::uint64_t{high} << 32 | roaring_bitmap_maximum(bucket->low_halves.get());
}

}  // namespace nearmost
